// Makes the model requests of a round: one for a summary and one for the thinking step, if those
// are due, and then one for the reply.
#pragma once

#include "loop/request_plan.h"
#include "loop/run_state.h"

namespace splox::loop {

class Requests final : public Progress {
 public:
  explicit Requests(RunState& state) : state_(state) {}

  // Whether Compact would change the window.
  bool IsCutDue() const;
  asio::awaitable<void> Compact();

  asio::awaitable<void> Think();

  // Asks context.build and model.choose, then the model, and errors.on about each failure.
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
  void Dropped(const DroppedSetting& dropped) override;

 private:
  asio::awaitable<void> CutOnce();
  asio::awaitable<void> Summarize(size_t cut);
  asio::awaitable<Message> AskWithPlan();
  asio::awaitable<void> WaitToRepeat();
  asio::awaitable<bool> Switch(Overrides to);

  RunState& state_;
  RequestPlan plan_;
  unsigned repeats_ = 0;  // How often errors.on has had the current request repeated.
  std::optional<std::chrono::milliseconds> repeat_after_;
};

}  // namespace splox::loop
