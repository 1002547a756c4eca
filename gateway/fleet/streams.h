// The fleet's JetStream streams. docs/guides/run-a-fleet.md says what each holds.
#pragma once

#include "gateway/fleet/bus.h"
#include "gateway/http/exchange.h"

namespace splox::gateway::fleet {

struct Topic {
  const char* name;
  const char* prefix;

  // Any text can be a key.
  std::string Subject(const std::string& key) const;
};

inline constexpr Topic kJobs{"SPLOX_JOBS", "splox.jobs."};
inline constexpr Topic kRuns{"SPLOX_RUNS", "splox.runs."};
inline constexpr Topic kChats{"SPLOX_CHATS", "splox.chats."};
inline constexpr Topic kPlaces{"SPLOX_PLACES", "splox.places."};
inline constexpr Topic kNodes{"SPLOX_NODES", "splox.nodes."};

// NATS's default limit on a message is 1 MiB. This leaves room for a record's head, and for the
// base64 in which a record is read back.
inline constexpr size_t kMostRecordBytes = 512 << 10;

// One message in a stream: a line of JSON, the *head*, followed by any bytes.
struct Record {
  static Record Parse(const std::string& data, uint64_t seq = 0);
  std::string Text() const { return DumpJson(head) + "\n" + body; }
  const std::string& operator[](const char* key) const { return TextMember(head, key); }

  Json head;
  std::string body;
  uint64_t seq = 0;  // Zero if there is no such record.
};

// Each call retries while NATS is unreachable, electing a leader or busy, for at most lease().
class Streams {
 public:
  explicit Streams(Bus& bus) : bus_(bus) {}

  // Creates the streams that are missing, and adopts the lease time that the streams have.
  asio::awaitable<void> Open(double lease_seconds, double keep_seconds);

  Bus& bus() { return bus_; }
  Duration lease() const { return lease_; }
  Duration patience() const { return std::min<Duration>(lease_ / 4, std::chrono::seconds(2)); }

  asio::awaitable<Record> Last(Topic stream, std::string key);
  asio::awaitable<Record> After(Topic stream, std::string key, uint64_t seq);
  asio::awaitable<std::vector<Record>> LastOfEach(Topic stream);
  asio::awaitable<std::map<std::string, uint64_t>> Counts(Topic stream);

  // Returns the new record's number, or zero if the key's last record is no longer `expected`. The
  // call is safe to repeat if the record's head has the same "id".
  asio::awaitable<uint64_t> Append(Topic stream, std::string key, Record record, uint64_t expected);

  // Adds a job for the run. `queued` is the number of the run's "queued" record. Repeating the call
  // soon adds no second job.
  asio::awaitable<void> Enqueue(std::string image, std::string run, uint64_t queued);

  // Returns the subject at which a job for that image is asked for.
  asio::awaitable<std::string> OpenQueue(std::string image);

 private:
  asio::awaitable<Json> Call(std::string subject, std::string data) {
    return Call(std::move(subject), std::move(data), Header());
  }
  asio::awaitable<Json> Call(std::string subject, std::string data, Header header);
  // Each returns the stream's config. `most_bytes` is only for an account that requires a size.
  asio::awaitable<Json> Ensure(Topic stream, Json config, int64_t most_bytes);
  asio::awaitable<Json> Create(Topic stream, Json config, int64_t most_bytes);
  asio::awaitable<Record> Get(Topic stream, Json query);

  Bus& bus_;
  Duration lease_ = std::chrono::seconds(10);
  // For the streams that Open() creates. It is lowered to what NATS can provide.
  int replicas_ = 0;
};

}  // namespace splox::gateway::fleet
