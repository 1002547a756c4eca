#include "gateway/fleet/streams.h"

#include <kj/encoding.h>

#include <algorithm>

#include "base/log.h"
#include "base/random.h"

namespace splox::gateway::fleet {
namespace {

// JetStream's error codes.
constexpr int kNoMessage = 10037, kNoStream = 10059, kNameInUse = 10058, kWrongLast = 10071,
              kNotClustered = 10074;
constexpr int kNoPeers = 10005, kNeedsMaxBytes = 10113, kAccountFull = 10002, kNotStored = 10077;
// There is no leader; a message with this id, or to this subject, is on its way to the replicas;
// or the stream has too many requests. In each case nothing was stored or compared.
constexpr int kNotNow[] = {10008, 10158, 10164, 10167};
// The account, or a server, cannot reserve that size.
constexpr int kNoRoom[] = {kAccountFull, 10023, 10047, 10122};

constexpr int kUsualReplicas = 3;
constexpr int64_t kSmallStreamBytes = 16 << 20, kLargeStreamBytes = 1 << 30;

constexpr Duration kRetryGap(100);
constexpr int kMostPullers = 8192;

int ErrorOf(const Json& reply) {
  return Member(reply, "error").is_object() ? reply["error"].value("err_code", -1) : 0;
}

const std::string& DescriptionOf(const Json& reply) {
  return TextMember(Member(reply, "error"), "description");
}

bool Mentions(const Json& reply, const char* words) {
  return DescriptionOf(reply).find(words) != std::string::npos;
}

bool LacksRoom(const Json& reply) {
  return std::ranges::count(kNoRoom, ErrorOf(reply)) > 0 ||
         (ErrorOf(reply) == kNoPeers && Mentions(reply, "storage"));
}

// True if the cluster has too few servers, but not if one of its three servers is only down.
bool LacksServers(const Json& reply) {
  return ErrorOf(reply) == kNoPeers && !Mentions(reply, "offline") && !LacksRoom(reply);
}

std::string AdviceOn(const Json& reply) {
  if (LacksRoom(reply)) {
    return ". Give the fleet's account more file storage: it needs at least 80 MiB a replica.";
  }
  if (ErrorOf(reply) == kNoPeers) return ". Start every server of the cluster.";
  if (ErrorOf(reply) == kNotStored && Mentions(reply, "maximum bytes")) {
    return ". Raise max_bytes of the full stream, as with `nats stream edit SPLOX_RUNS --max-bytes "
           "10G`.";
  }
  return "";
}

void RequireSuccess(const Json& reply) {
  if (ErrorOf(reply) != 0)
    throw std::runtime_error("NATS refuses: " + DescriptionOf(reply) + AdviceOn(reply));
}

int64_t Nanoseconds(double seconds) { return static_cast<int64_t>(seconds * 1e9); }

std::string HexOf(const std::string& text) { return kj::encodeHex(AsText(text).asBytes()).cStr(); }

}  // namespace

std::string Topic::Subject(const std::string& key) const {
  if (key.empty() || key.size() > 255)
    throw std::runtime_error("a name in a fleet has 1 to 255 bytes.");
  return prefix + HexOf(key);
}

Record Record::Parse(const std::string& data, uint64_t seq) {
  const size_t end = std::min(data.find('\n'), data.size());
  return {exact::ParseJsonOrNull(std::string_view(data).substr(0, end)),
          data.substr(std::min(end + 1, data.size())), seq};
}

asio::awaitable<Json> Streams::Call(std::string subject, std::string data, Header header) {
  for (const rpc::Deadline deadline = In(lease_);;) {
    try {
      const std::string text = co_await bus_.Request(subject, data, patience(), header);
      Json reply = exact::ParseJson(text);
      if (std::ranges::count(kNotNow, ErrorOf(reply)) == 0) co_return reply;
      throw Unanswered("JetStream is electing a leader, or is busy: " + DescriptionOf(reply));
    } catch (const Unanswered&) {
      if (In({}) > deadline) throw;
    }
    co_await Sleep(kRetryGap);
  }
}

asio::awaitable<Json> Streams::Create(Topic stream, Json config, int64_t most_bytes) {
  const std::string create = std::string("$JS.API.STREAM.CREATE.") + stream.name,
                    info = std::string("$JS.API.STREAM.INFO.") + stream.name;
  for (bool has_waited = false;;) {
    config["num_replicas"] = replicas_;
    Json reply = co_await Call(create, DumpJson(config));
    if (ErrorOf(reply) == kNameInUse) reply = co_await Call(info, "");
    if (ErrorOf(reply) == kNoStream) {  // Another node is creating the stream.
      co_await Sleep(kRetryGap);
    } else if (ErrorOf(reply) == kNotClustered && replicas_ > 1) {
      replicas_ = 1;
    } else if (LacksServers(reply) && !std::exchange(has_waited, true)) {
      co_await Sleep(patience());  // The third server may be starting.
    } else if (LacksServers(reply) && replicas_ == kUsualReplicas) {
      replicas_ = 2;
    } else if (ErrorOf(reply) == kNeedsMaxBytes && !config.contains("max_bytes")) {
      config["max_bytes"] = most_bytes;
      config["discard"] = "new";  // Otherwise a full stream would drop its oldest records.
    } else if (LacksRoom(reply) && config.contains("max_bytes") && most_bytes > kSmallStreamBytes) {
      config["max_bytes"] = most_bytes /= 2;
    } else {
      RequireSuccess(reply);
      co_return reply["config"];
    }
  }
}

asio::awaitable<Json> Streams::Ensure(Topic stream, Json config, int64_t most_bytes) {
  const std::string info = std::string("$JS.API.STREAM.INFO.") + stream.name,
                    update = std::string("$JS.API.STREAM.UPDATE.") + stream.name;
  config.update({{"name", stream.name},
                 {"subjects", {stream.prefix + std::string("*")}},
                 {"storage", "file"},
                 {"description", "splox-node, format 1"}});
  const Json reply = co_await Call(info, "");
  Json actual = Member(reply, "config");
  if (ErrorOf(reply) == kNoStream) {
    actual = co_await Create(stream, config, most_bytes);
  } else {
    RequireSuccess(reply);
  }
  if (actual["description"] != config["description"]) {
    throw std::runtime_error(std::string("the stream ") + stream.name +
                             " is not in a format that this splox-node knows.");
  }
  if (actual["num_replicas"] != 2) co_return actual;
  actual["num_replicas"] = kUsualReplicas;
  const Json grown = co_await Call(update, DumpJson(actual));
  if (ErrorOf(grown) != 0) {
    log::Warning("fleet: ", stream.name,
                 " has two replicas, and stops if either server does. Add a third NATS server.");
  }
  co_return actual;
}

asio::awaitable<void> Streams::Open(double lease_seconds, double keep_seconds) {
  const Json expiring{{"max_msgs_per_subject", 1},
                      {"max_age", Nanoseconds(lease_seconds)},
                      {"duplicate_window", Nanoseconds(lease_seconds)}};
  const Json queue{{"retention", "workqueue"}}, log{{"max_age", Nanoseconds(keep_seconds)}};
  const Json table{{"max_msgs_per_subject", 1}},
      aging_table{{"max_msgs_per_subject", 1}, {"max_age", Nanoseconds(keep_seconds)}};
  replicas_ = kUsualReplicas;
  const Json nodes = co_await Ensure(kNodes, expiring, kSmallStreamBytes);
  co_await Ensure(kJobs, queue, kSmallStreamBytes);
  co_await Ensure(kChats, aging_table, kSmallStreamBytes);
  co_await Ensure(kPlaces, table, kSmallStreamBytes);
  co_await Ensure(kRuns, log, kLargeStreamBytes);  // Last, since it takes what room is left.
  lease_ = Duration(nodes.at("max_age").get<int64_t>() / 1'000'000);
}

asio::awaitable<Record> Streams::Get(Topic stream, Json query) {
  const std::string subject = std::string("$JS.API.STREAM.MSG.GET.") + stream.name;
  const Json reply = co_await Call(subject, DumpJson(query));
  if (ErrorOf(reply) == kNoMessage) co_return Record();
  RequireSuccess(reply);
  const Json& message = reply.at("message");
  co_return Record::Parse(FromBase64(TextMember(message, "data")), message.at("seq"));
}

asio::awaitable<Record> Streams::Last(Topic stream, std::string key) {
  return Get(stream, {{"last_by_subj", stream.Subject(key)}});
}

asio::awaitable<Record> Streams::After(Topic stream, std::string key, uint64_t seq) {
  return Get(stream, {{"seq", seq + 1}, {"next_by_subj", stream.Subject(key)}});
}

asio::awaitable<std::map<std::string, uint64_t>> Streams::Counts(Topic stream) {
  const std::string subject = std::string("$JS.API.STREAM.INFO.") + stream.name;
  const Json query{{"subjects_filter", stream.prefix + std::string("*")}};
  const Json reply = co_await Call(subject, DumpJson(query));
  RequireSuccess(reply);
  std::map<std::string, uint64_t> counts;
  for (const auto& entry : Member(reply.at("state"), "subjects").items()) {
    const auto key = kj::decodeHex(AsText(entry.key()).slice(strlen(stream.prefix)));
    counts[std::string(key.begin(), key.end())] = entry.value();
  }
  co_return counts;
}

asio::awaitable<std::vector<Record>> Streams::LastOfEach(Topic stream) {
  const std::map<std::string, uint64_t> counts = co_await Counts(stream);
  std::vector<Record> records;
  for (const auto& entry : counts) {
    Record record = co_await Last(stream, entry.first);
    if (record.seq != 0) records.push_back(std::move(record));
  }
  co_return records;
}

asio::awaitable<uint64_t> Streams::Append(Topic stream, std::string key, Record record,
                                          uint64_t expected) {
  if (record["id"].empty()) record.head["id"] = RandomId(8);
  const Header condition{"Nats-Expected-Last-Subject-Sequence", std::to_string(expected)};
  const Json reply = co_await Call(stream.Subject(key), record.Text(), condition);
  if (ErrorOf(reply) ==
      kWrongLast) {  // An earlier try may have arrived, and only its answer been lost.
    const Record next = co_await After(stream, key, expected);
    co_return next["id"] == record["id"] ? next.seq : 0;
  }
  RequireSuccess(reply);
  co_return reply.at("seq").get<uint64_t>();
}

asio::awaitable<void> Streams::Enqueue(std::string image, std::string run, uint64_t queued) {
  const Header identity{"Nats-Msg-Id", run + "." + std::to_string(queued)};
  RequireSuccess(co_await Call(kJobs.Subject(image), run, identity));
}

asio::awaitable<std::string> Streams::OpenQueue(std::string image) {
  const std::string name = HexOf(Sha256(image)).substr(0, 24), path = kJobs.name + ("." + name);
  const Json request{{"stream_name", kJobs.name},
                     {"config",
                      {{"durable_name", name},
                       {"filter_subject", kJobs.Subject(image)},
                       {"ack_policy", "explicit"},
                       {"ack_wait", lease_.count() * 1'000'000 / 2},
                       {"max_ack_pending", -1},
                       {"max_waiting", kMostPullers}}}};
  RequireSuccess(co_await Call("$JS.API.CONSUMER.DURABLE.CREATE." + path, DumpJson(request)));
  co_return "$JS.API.CONSUMER.MSG.NEXT." + path;
}

}  // namespace splox::gateway::fleet
