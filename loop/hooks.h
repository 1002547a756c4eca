// Asks the hooks of the agent's program what to do. A *round* is one model request with its tool
// calls. A *point* is a place in a round where a hook can run, such as "stop.done".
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

// A hook's answer. The tool host has already checked that the value is valid for the point.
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
  // `turn` returns the JSON from which a hook's argument `t` is built.
  Hooks(rpc::Run::Client run, RunStore& store, std::function<std::string()> turn)
      : run_(kj::mv(run)), store_(store), turn_(std::move(turn)) {}

  // Begins a round by asking all of `points` in one round trip, and caches the answers for Ask. A
  // harness without hooks needs no other round trip. If the run must first collect the results of
  // slow commands, this asks no hook and returns false.
  asio::awaitable<bool> OpenRound(std::string points);

  // `given` is a JSON object of the hook's arguments. Throws if the hook has failed.
  asio::awaitable<HookAnswer> Ask(std::string point, std::string given = "{}");

  // Like Ask, but if the hook fails, this returns its last good answer for `agent`.
  asio::awaitable<HookAnswer> AskOrReplay(std::string point, std::string agent);

  // False if the harness is known to have no hook at that point.
  bool MayHave(const std::string& point) const { return !defined_ || defined_->contains(point); }

  // Whether a hook that may edit the window is being asked.
  bool allows_edits() const { return allows_edits_; }

 private:
  asio::awaitable<HookAnswer> Fetch(std::string point, std::string given);
  asio::awaitable<bool> RoundTrip(std::string points, std::string given, bool opens_round);

  rpc::Run::Client run_;
  RunStore& store_;
  std::function<std::string()> turn_;
  // The points that may have a hook. Unset until the tool host has reported them.
  std::optional<std::set<std::string>> defined_;
  std::map<std::string, HookAnswer> prefetched_;
  std::map<std::string, std::string> last_kept_;
  bool allows_edits_ = false;
};

}  // namespace splox::loop
