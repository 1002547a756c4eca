// The sandboxes that E2B's API has made. What it knows of each is kept in that sandbox's note, as
// JSON with "format": 1, so that it outlasts the gateway. Their processes and contexts do not.
#pragma once

#include <deque>

#include "base/clock.h"
#include "gateway/keys.h"

namespace splox::gateway::e2b {

// It decides which features the SDKs use.
inline constexpr char kEnvdVersion[] = "0.6.4";

class Process;
class Context;
class Watcher;

struct Box {
  Box(std::string id, Key& key, rpc::Sandbox::Client sandbox, Json note)
      : id(std::move(id)), key(key), sandbox(kj::mv(sandbox)), note(std::move(note)) {}
  ~Box() noexcept = default;

  bool is_snapshot() const { return note.contains("snapshot_of"); }
  bool is_paused() const { return Member(note, "paused") == true; }

  // Of a failure of the node that is being handled. The SDKs take 502 for a sandbox that has ended.
  HttpError CurrentError() const;

  kj::Promise<void> Save();
  void EndIn(double seconds) {
    note["end_at"] = NowMilliseconds() + static_cast<int64_t>(seconds * 1000);
  }
  void Sample(rpc::SandboxInfo::Reader info);

  // With the sandbox's own variables below `more`.
  void WriteVariables(std::map<std::string, std::string> more, rpc::Command::Builder command) const;

  const std::string id;
  Key& key;
  rpc::Sandbox::Client sandbox;

  // "template", "metadata", "env", "token", "traffic_token", "started_at", "end_at", "paused",
  // "lifecycle" and "network". A snapshot has "snapshot_of" and "name".
  Json note;

  std::map<int, std::shared_ptr<Process>> processes;
  std::map<std::string, std::shared_ptr<Context>> contexts;
  std::map<std::string, std::shared_ptr<Watcher>> watchers;
  std::deque<Json> samples;
  uint64_t sampled_cpu = 0;
  int64_t sampled_at = 0;
  bool is_removed = false;
  kj::Promise<void> turn = kj::READY_NOW;  // Ends after the latest pause or resumption.
};

using BoxPtr = std::shared_ptr<Box>;

class Sandboxes {
 public:
  Sandboxes(asio::io_context& io, Keys& keys) : io_(io), keys_(keys) {}

  static std::string NewId(bool for_snapshot);

  asio::awaitable<void> Load();

  // Ends those whose time is up, and samples the use of the others, for good.
  asio::awaitable<void> Tend();

  // Null if there is none.
  BoxPtr Find(const std::string& id) const;
  const std::map<std::string, BoxPtr>& all() const { return by_id_; }

  void Add(const BoxPtr& box) { by_id_[box->id] = box; }
  kj::Promise<void> Remove(const BoxPtr& box);
  static kj::Promise<void> Pause(const BoxPtr& box, bool keeps_memory);
  static kj::Promise<void> Resume(const BoxPtr& box, bool keeps_memory);

 private:
  asio::awaitable<void> Survey(bool adopts);
  void Expire(const BoxPtr& box);

  asio::io_context& io_;
  Keys& keys_;
  std::map<std::string, BoxPtr> by_id_;
};

}  // namespace splox::gateway::e2b
