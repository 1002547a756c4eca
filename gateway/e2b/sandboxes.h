// Tracks the sandboxes that E2B's API has made. Their state is stored in each sandbox's *note*, a
// text that the node keeps for its client. The note is JSON with "format": 1, and survives a
// restart of the gateway. Processes and code contexts do not survive one.
#pragma once

#include <deque>

#include "base/clock.h"
#include "gateway/keys.h"

namespace splox::gateway::e2b {

// The SDKs choose which features to use by this version.
inline constexpr char kEnvdVersion[] = "0.6.4";

class Process;
class Context;
class Watcher;

struct TrackedSandbox {
  TrackedSandbox(std::string id, Key& key, rpc::Sandbox::Client sandbox, Json note)
      : id(std::move(id)), key(key), sandbox(kj::mv(sandbox)), note(std::move(note)) {}
  ~TrackedSandbox() noexcept = default;

  bool is_snapshot() const { return note.contains("snapshot_of"); }
  bool is_paused() const { return Member(note, "paused") == true; }

  // Converts the node's exception that is being handled to an HTTP error. The SDKs take status 502
  // to mean that the sandbox has ended.
  HttpError CurrentError() const;

  kj::Promise<void> Save();
  void EndIn(double seconds) {
    note["end_at"] = NowMilliseconds() + static_cast<int64_t>(seconds * 1000);
  }
  void Sample(rpc::SandboxInfo::Reader info);

  // Gives the command the sandbox's own variables and `more`, which overrides them.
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
  kj::Promise<void> turn = kj::READY_NOW;  // Resolves when the latest pause or resume has ended.
};

using SandboxPtr = std::shared_ptr<TrackedSandbox>;

class Sandboxes {
 public:
  Sandboxes(asio::io_context& io, Keys& keys) : io_(io), keys_(keys) {}

  static std::string NewId(bool for_snapshot);

  asio::awaitable<void> Load();

  // Call this when the keys have changed. It forgets the sandboxes of revoked keys, and takes up
  // those that the other keys can reach.
  asio::awaitable<void> FollowKeys();

  // Runs for ever. It ends the sandboxes whose time is up, and samples the others' resource use.
  asio::awaitable<void> ExpireAndSample();

  // Null if there is none.
  SandboxPtr Find(const std::string& id) const;
  const std::map<std::string, SandboxPtr>& all() const { return by_id_; }

  void Add(const SandboxPtr& box) { by_id_[box->id] = box; }
  kj::Promise<void> Remove(const SandboxPtr& box);
  static kj::Promise<void> Pause(const SandboxPtr& box, bool keeps_memory);
  static kj::Promise<void> Resume(const SandboxPtr& box, bool keeps_memory);

 private:
  enum class Occasion : uint8_t { kStart, kNewKeys, kSample };

  asio::awaitable<void> Refresh(Occasion occasion);
  void Expire(const SandboxPtr& box);

  asio::io_context& io_;
  Keys& keys_;
  std::map<std::string, SandboxPtr> by_id_;
};

}  // namespace splox::gateway::e2b
