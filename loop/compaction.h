// Shortens the window for two reasons: because the agent's `context_memory` says so, and because
// the next request would not fit the model. Older messages go first, into a summary or away. If the
// last round alone is too large, its texts are cut.
#pragma once

#include "loop/capacity.h"
#include "loop/error_verdict.h"
#include "loop/request_plan.h"

namespace splox::loop {

class Compaction {
 public:
  // Requests for a summary report to `progress`, which fills in `verdict`.
  Compaction(RunState& state, Progress& progress, ErrorVerdict& verdict)
      : state_(state), progress_(progress), verdict_(verdict) {}

  asio::awaitable<void> FollowMemorySettings();

  // How many tokens of a chat's log one request to that model can hold.
  asio::awaitable<uint64_t> FindRoomForLog(ModelChoice choice);

  // Call this first for each request for a reply. The functions below work from what it finds.
  asio::awaitable<Capacity> Measure(const RequestPlan& plan, std::span<const Tool> tools);

  bool Fits(std::span<const Message> messages) const;
  asio::awaitable<void> FitWindow();

  // For the messages that context.build has supplied. They change for this request only.
  asio::awaitable<void> FitSupplied(std::vector<Message>& messages);

  // The provider has refused `prompt` as too long. Stores a limit by which its messages do not fit,
  // or throws if no shorter history would help.
  void LearnFrom(const InputRefused& refusal, const Prompt& prompt);

 private:
  // How many estimated tokens the messages may have.
  uint64_t Room() const;
  bool IsFullWithoutMessages() const;
  asio::awaitable<void> RemoveOlder(size_t cut, uint64_t room, std::string reason);
  asio::awaitable<void> SummarizeOlder(size_t cut, uint64_t room);
  [[noreturn]] void GiveUp(const InputRefused& refusal);

  RunState& state_;
  Progress& progress_;
  ErrorVerdict& verdict_;
  TokenScale scale_;
  Capacity capacity_;
  uint64_t fixed_ = 0;  // The estimate for the system prompt and the tools.
};

}  // namespace splox::loop
