// Asks the hooks of the agent's program what to do at each point of a round.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "loop/json.h"
#include "loop/run_store.h"

namespace splox::loop {

namespace point {
inline constexpr char kOnInput[] = "guard.on_input";
inline constexpr char kKeep[] = "memory.keep";
inline constexpr char kSummarize[] = "memory.summarize";
inline constexpr char kBuild[] = "context.build";
inline constexpr char kChoose[] = "model.choose";
inline constexpr char kOnError[] = "errors.on";
inline constexpr char kDone[] = "stop.done";
inline constexpr char kOnOutput[] = "guard.on_output";
}  // namespace point

// The tool host has already checked that the value suits the point.
struct HookAnswer {
  bool Is(std::string_view word) const { return decision == word; }
  std::string text() const { return value.is_string() ? value.get<std::string>() : ""; }

  // "answered", or a verdict such as "reject". It is empty if the loop's own rule applies.
  std::string decision;
  Json value;
  std::string reason;
};

class Hooks {
 public:
  // `turn` gives the snapshot for `t`, as JSON.
  Hooks(rpc::Run::Client run, RunStore& store, std::function<std::string()> turn)
      : run_(kj::mv(run)), store_(store), turn_(std::move(turn)) {}

  // Begins a round by asking `points` in one trip, so that Ask has their answers at hand. This is
  // the only trip of a harness without hooks. It asks none and returns false if the run has late
  // results to collect first.
  asio::awaitable<bool> OpenRound(std::string points);

  // `given` is a JSON object of the hook's arguments. Throws if the hook has failed.
  asio::awaitable<HookAnswer> Ask(std::string point, std::string given = "{}");

  // The same, but the point's last good answer for `agent` stands in for a hook that has failed.
  asio::awaitable<HookAnswer> AskOrReplay(std::string point, std::string agent);

  // False if the harness is known to have no hook at that point.
  bool MayHave(const std::string& point) const { return !defined_ || defined_->contains(point); }

  // Whether a hook that may edit the window is being asked.
  bool allows_edits() const { return allows_edits_; }

  // What t.llm has spent since this run began or was resumed.
  uint64_t tokens() const { return tokens_; }

 private:
  asio::awaitable<HookAnswer> Fetch(std::string point, std::string given);
  asio::awaitable<bool> Trip(std::string points, std::string given, bool opens_round);

  rpc::Run::Client run_;
  RunStore& store_;
  std::function<std::string()> turn_;
  std::optional<std::set<std::string>> defined_;  // Those that may be, once the host has said.
  std::map<std::string, HookAnswer> at_hand_;
  std::map<std::string, std::string> last_kept_;
  bool allows_edits_ = false;
  uint64_t tokens_ = 0;
};

}  // namespace splox::loop
