// Makes the model requests of a round: one for a summary and one for the thinking step, if those
// are due, and then one for the reply.
#pragma once

#include "loop/compaction.h"
#include "loop/request_plan.h"
#include "loop/run_state.h"

namespace splox::loop {

class Requests final : public Progress {
 public:
  explicit Requests(RunState& state) : state_(state) {}

  // Whether Compact would change the window.
  bool IsCutDue() const;

  // Follows context_memory. In a round without this call, the history is shortened only if the
  // provider refuses it.
  asio::awaitable<void> Compact();

  asio::awaitable<void> Think();

  // Asks context.build and model.choose, then the model, and errors.on about each failure. It
  // throws InputRefused only if a filter has refused the request.
  asio::awaitable<Message> AskForReply();

  // The tools that the last reply may call.
  const Toolbox& callable() const { return plan_.tools ? *plan_.tools : state_.toolbox; }

  bool is_scripted = false;  // Whether the agent's own model is a script. Its history is never cut.
  std::string thought_by;    // The provider of the thinking step, once this run has had that step.

  asio::awaitable<void> Show(const Delta& delta) override;
  asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                 std::chrono::milliseconds delay) override;
  asio::awaitable<bool> Failed(const std::string& reason) override;
  asio::awaitable<void> Spent(Usage usage) override;
  void Record(const FailedAttempt& attempt) override;
  void Dropped(const DroppedSetting& dropped) override;

 private:
  asio::awaitable<void> ThinkAbout(const ModelChoice& choice, const Message& question);
  std::string AgentPath() const;
  asio::awaitable<void> Plan();
  Prompt PlannedPrompt() const;
  asio::awaitable<void> FitToModel();
  asio::awaitable<Message> AskWithPlan();

  // These return if the request is to be made again.
  asio::awaitable<void> MeetRefusal(InputRefused refusal);
  void MeetFilter(const InputRefused& refusal);

  asio::awaitable<void> WaitToRepeat();
  asio::awaitable<bool> Switch(Overrides to);

  RunState& state_;
  ErrorVerdict verdict_;
  Compaction compaction_{state_, *this, verdict_};
  RequestPlan plan_;
  uint64_t planned_revision_ = 0;  // That of the window from which `plan_` was made.
  bool may_shorten_ = false;
  bool is_alone_ =
      false;              // The request has only the last message, to see if the filter takes that.
  unsigned repeats_ = 0;  // How often errors.on has had the current request repeated.
};

}  // namespace splox::loop
