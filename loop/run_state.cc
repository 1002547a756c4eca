#include "loop/run_state.h"

#include "base/json_members.h"
#include "loop/events.h"
#include "loop/hook_messages.h"
#include "loop/images.h"
#include "loop/request_plan.h"

namespace splox::loop {
namespace {

// The tool host already has the first `count` messages of a revision, so only the others are sent.
std::string NewMessages(const Window& window, const Json& request) {
  const auto& messages = window.messages();
  const bool is_current = Member(request, "revision") == window.revision();
  const size_t kept = is_current ? std::min(request.value("count", size_t{0}), messages.size()) : 0;
  Json added = Json::array();
  for (size_t i = kept; i < messages.size(); ++i) added.push_back(ForHook(messages[i]));
  const bool has_summary = !messages.empty() && messages.front().folded != nullptr;
  return DumpJson({{"revision", window.revision()},
                   {"kept", kept},
                   {"added", std::move(added)},
                   {"has_summary", has_summary}});
}

void EditWindow(RunState& state, const std::string& how, const std::string& tag) {
  if (!state.hooks.allows_edits()) {
    throw std::runtime_error(
        "the history can be edited only in guard.on_input, memory.keep, context.build, "
        "model.choose and errors.on.");
  }
  std::optional<Message> edit =
      how == "expand" ? state.window.Expand(tag) : state.window.RewindTo(tag);
  if (!edit) return;
  const std::string event = EditEvent(*edit);
  state.Apply(std::move(*edit), event);
}

std::string AnswerHook(RunState& state, const Json& request) {
  const std::string& what = TextMember(request, "what");
  if (what == "agent") return DescribeForHooks(state.agent, state.toolbox);
  if (what == "incoming") return DumpJson(state.incoming);
  if (what == "messages") return NewMessages(state.window, request);
  if (what != "rewind" && what != "expand") throw std::runtime_error("there is no such request.");
  EditWindow(state, what, TextMember(request, "tag"));
  return "null";
}

class HookServer final : public rpc::RunningLoop::Server {
 public:
  explicit HookServer(std::weak_ptr<RunState> state) : state_(std::move(state)) {}

 protected:
  kj::Promise<void> ask(AskContext context) override {
    try {
      const std::shared_ptr<RunState> state = state_.lock();
      if (!state) throw std::runtime_error("the run has ended.");
      const Json request = ParseJson(FromWire(context.getParams().getRequest()));
      context.getResults().setReply(AsText(AnswerHook(*state, request)));
      return kj::READY_NOW;
    } catch (const std::exception& error) {
      return kj::Exception(kj::Exception::Type::FAILED, "", 0, kj::str(error.what()));
    }
  }

 private:
  std::weak_ptr<RunState> state_;
};

}  // namespace

RunState::RunState(HttpClient& http, const Task& task, rpc::Run::Client run,
                   rpc::Journal::Client journal)
    : run(kj::mv(run)),
      store(kj::mv(journal)),
      window(task.run),
      models(http, store, agent),
      hooks(this->run, store, [this] { return Turn(); }),
      spawned(task.spawned) {}

std::string RunState::Turn() const {
  return DumpJson({{"program", agent.program},
                   {"agent", agent.name},
                   {"iteration", iteration},
                   {"max_iterations", agent.max_iterations},
                   {"usage", Verbatim(UsageText(usage))},
                   {"tokens", prompt_tokens},
                   {"budget", memory.context_tokens},
                   {"messages", window.messages().size()},
                   {"provider", round_model.provider},
                   {"endpoint", round_model.endpoint},
                   {"model", round_model.model},
                   {"spawned", spawned}});
}

void RunState::Count(const Usage& cost) {
  usage.input_tokens += cost.input_tokens;
  usage.output_tokens += cost.output_tokens;
}

void RunState::Add(Message message, const std::string& event) {
  store.Append(event);
  message.is_note = message.role == Message::Role::kUser && !MemberText(event, "from").empty();
  window.Add(std::move(message));
}

void RunState::Apply(Message step, const std::string& event) {
  store.Append(event);
  window.Apply(std::move(step));
}

void RunState::Adjust(Adjustment adjustment) {
  adjustment.images_before = CountImages(window.messages());
  const std::string event = AdjustmentEvent(adjustment);
  Apply({.adjustment = std::make_shared<Adjustment>(std::move(adjustment))}, event);
}

rpc::RunningLoop::Client ServeHooks(std::weak_ptr<RunState> state) {
  return kj::heap<HookServer>(std::move(state));
}

}  // namespace splox::loop
