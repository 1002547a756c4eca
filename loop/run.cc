#include "loop/run.h"

#include "base/ascii.h"
#include "loop/answer_schema.h"
#include "loop/calls.h"
#include "loop/events.h"
#include "loop/generated_files.h"
#include "loop/meter.h"
#include "loop/requests.h"
#include "loop/setup.h"
#include "loop/thinking.h"
#include "loop/user_messages.h"

namespace splox::loop {
namespace {

using rpc::Await;
using Ending = std::optional<Outcome>;  // Empty while the run goes on.

// How often an answer that does not match its schema is sent back.
constexpr unsigned kMostCorrections = 3;

// A provider's signatures cover the reply as it was written.
void Rewrite(Message& reply, std::string text) {
  if (text == reply.text && reply.calls.empty()) return;
  reply.text = std::move(text);
  reply.calls.clear();
  reply.replay.clear();
  reply.finish = Message::Finish::kComplete;
}

Ending FindDefect(const Message& answer) {
  if (answer.finish == Message::Finish::kFiltered) {
    return Outcome{"failed", answer.text, "the provider's content filter stopped the answer."};
  }
  if (answer.finish == Message::Finish::kTokenLimit && IsBlank(answer.text)) {
    return Outcome{"failed", "",
                   "the model reached its limit on output tokens before it wrote an answer. Raise "
                   "the agent's max_output_tokens, or lower its reasoning."};
  }
  if (answer.finish == Message::Finish::kTokenLimit) {
    return Outcome{"failed", answer.text,
                   "the answer is cut off: the model reached its limit on output tokens, and did "
                   "not finish when asked to go on. Raise the agent's max_output_tokens, or ask "
                   "for a shorter answer."};
  }
  if (IsBlank(answer.text)) return Outcome{"failed", "", "the run ended without an answer."};
  return std::nullopt;
}

Outcome Rejected(const char* guard, const std::string& why) {
  return {"stopped", why, std::string("the hook ") + guard + " rejected it: " + why, "rejected"};
}

std::vector<std::string> TextsOf(capnp::List<capnp::Text>::Reader list) {
  std::vector<std::string> texts;
  for (const auto text : list) texts.push_back(FromWire(text));
  return texts;
}

class AgentRun {
 public:
  AgentRun(HttpClient& http, Task task, rpc::Run::Client run, rpc::Journal::Client journal)
      : http_(http),
        task_(std::move(task)),
        state_(std::make_shared<RunState>(http, task_, kj::mv(run), kj::mv(journal))),
        requests_(*state_) {}

  asio::awaitable<Outcome> Drive() {
    Ending ending = co_await Begin();
    std::string why_spent;
    try {
      while (!ending) ending = co_await MakeRound();
    } catch (const BudgetSpent& spent) {
      why_spent = spent.why;
    }
    if (!ending) {
      const Outcome stopped{"stopped", last_text_, why_spent, "budget"};
      ending = co_await GuardPartialAnswer(stopped);
    }
    co_await state_->store.Flush();
    co_await AwaitCheckpoint();
    co_return *ending;
  }

 private:
  // Stores the user's message, unless the run is being resumed and has stored it already.
  asio::awaitable<Ending> Begin() {
    RunState& state = *state_;
    Answerer answerer = co_await AskWhoAnswers(task_, state.run);
    state.agent = std::move(answerer.agent);
    ApplyIterationLimit();
    state.memory = ReadMemorySettings(state.agent.settings);
    state.model = {state.agent.provider, state.agent.endpoint, state.agent.model};
    state.round_model = state.model;
    auto history = state.store.journal().historyRequest().send();
    const Model* model = co_await state.models.Open(state.model);
    requests_.is_scripted = model->scripted();
    state.toolbox = co_await GatherTools(http_, state.agent, state.run, state.store.journal());
    auto begun = TellSupervisor();
    const auto stored = co_await Await(kj::mv(history));
    const bool is_resumed = LoadChat(stored.getMessages());
    co_await Await(kj::mv(begun));

    const std::string who = AgentEvent(state.agent, requests_.is_scripted);
    if (!is_resumed) co_return co_await ReceiveTask(who, answerer.message, stored);
    // A fleet may store the message of a run that has not yet taken over what earlier runs left.
    const auto unread = co_await GuardSentMessages(state, TextsOf(stored.getUnread()), true);
    AcceptEvents(state, unread);
    state.store.Append(who);
    if (!cut_off_answer_) co_return std::nullopt;
    co_return co_await Conclude(*cut_off_answer_, true);
  }

  // The request's limit replaces that of the agent who answers it, and only lowers a sub-agent's.
  void ApplyIterationLimit() {
    if (task_.max_iterations == 0) return;
    uint64_t& most = state_->agent.max_iterations;
    most = task_.spawned ? std::min(most, task_.max_iterations) : task_.max_iterations;
  }

  kj::Promise<void> TellSupervisor() {
    auto request = state_->store.journal().beginRequest();
    request.setLoop(ServeHooks(state_));
    const std::vector<Tool>& tools = state_->toolbox.tools();
    auto names = request.initTools(tools.size());
    for (unsigned i = 0; i < names.size(); ++i) names.set(i, AsText(tools[i].name));
    return request.send().then([state = state_](auto response) {
      state->agent.sandbox_section = FromWire(response.getSandbox());
    });
  }

  // Reads the chat so far, and returns whether this run already has steps in it.
  bool LoadChat(capnp::List<capnp::Text>::Reader events) {
    RunState& state = *state_;
    std::vector<Message> stored;
    for (const auto event : events) {
      stored.push_back(ReadMessageEvent({event.begin(), event.size()}));
      if (stored.back().role == Message::Role::kAssistant)
        state.prompt_tokens = stored.back().usage.input_tokens;
    }
    const std::vector<Message> own = state.window.Load(std::move(stored));
    for (const Message& step : own) {
      state.Count(step.usage);
      if (step.is_thought) requests_.thought_by = step.origin;
      if (state.incoming.empty()) state.incoming = step.text;
      if (step.role != Message::Role::kAssistant) continue;
      ++state.iteration;
      last_text_ = step.text;
      is_past_cap_ = step.goes_on;
    }
    if (!own.empty() && own.back().role == Message::Role::kAssistant && own.back().calls.empty() &&
        !own.back().goes_on && !FindDefect(own.back())) {
      cut_off_answer_ = own.back();
    }
    is_to_think_ = state.iteration == 0 && requests_.thought_by.empty() &&
                   ThinksAbout(state.agent, task_.message);
    // An edit alone does not count: it comes from a guard.on_input that did not finish.
    return std::ranges::any_of(own, [](const Message& step) { return !step.is_edit(); });
  }

  // The run's agent is stored with the message, so that handle(msg) is asked again if the guard
  // fails and the run is resumed. The messages that earlier runs left unread come first. One of
  // those that the guard fails on is dropped, since it would otherwise fail every run of the chat.
  asio::awaitable<Ending> ReceiveTask(std::string who, std::string routed,
                                      rpc::Journal::HistoryResults::Reader history) {
    RunState& state = *state_;
    std::string text = routed.empty() ? task_.message : routed;
    ++state.iteration;  // The guard belongs to the round that is about to begin.
    auto events = co_await GuardSentMessages(state, TextsOf(history.getUnread()), true);
    const HookAnswer verdict = co_await GuardInput(state, text);
    --state.iteration;
    events.insert(events.begin(), std::move(who));
    if (!verdict.Is("reject")) {
      events.push_back(
          WithAttachments(routed.empty() ? UserEvent(text) : RoutedEvent(task_.message, text),
                          AsView(history.getAttachments())));
    }
    AcceptEvents(state, events);
    if (verdict.Is("reject")) co_return Rejected(point::kOnInput, verdict.reason);
    co_return std::nullopt;
  }

  asio::awaitable<Ending> MakeRound() {
    RunState& state = *state_;
    co_await AwaitCheckpoint();
    BeginCheckpoint();
    if (Ending limit = FindLimit()) co_return co_await GuardPartialAnswer(*limit);
    // Each request checks the budget too. This check spares the round's hooks.
    const BudgetState budget = co_await state.store.AskBudget();
    if (!budget.why_spent.empty()) throw BudgetSpent(budget.why_spent);
    ++state.iteration;
    state.round_model = state.model;
    co_await PrepareWindow();
    Message reply = co_await requests_.AskForReply();
    state.Count(reply.usage);
    state.prompt_tokens = reply.usage.input_tokens;
    if (!reply.media.empty()) co_await KeepMedia(reply);
    co_return co_await ActOn(std::move(reply));
  }

  // The files belong to this step, so they must not get into the previous step's checkpoint.
  asio::awaitable<void> KeepMedia(Message& reply) {
    co_await AwaitCheckpoint();
    Delta added{Delta::Kind::kText};
    added.text = co_await SaveGeneratedFiles(state_->store, reply);
    co_await requests_.Show(added);
  }

  // The checkpoint is made while the model works on its reply.
  void BeginCheckpoint() {
    if (!task_.checkpoints) return;
    auto request = state_->store.journal().checkpointRequest();
    request.setStep(state_->iteration);
    checkpoint_.emplace(request.send().ignoreResult());
  }

  asio::awaitable<void> AwaitCheckpoint() {
    if (!checkpoint_) co_return;
    kj::Promise<void> made = kj::mv(*checkpoint_);
    checkpoint_.reset();
    co_await Await(kj::mv(made));
  }

  // The run's outcome, if it may not have another round.
  Ending FindLimit() const {
    const RunState& state = *state_;
    if (state.iteration == 0) return std::nullopt;
    if (task_.max_iterations > 0 && state.iteration >= task_.max_iterations) {
      return Outcome{"max_iterations", last_text_,
                     "the run has made " + std::to_string(state.iteration) +
                         " iterations, and its limit is " + std::to_string(task_.max_iterations) +
                         "."};
    }
    if (state.iteration < state.agent.max_iterations || is_past_cap_) return std::nullopt;
    return Outcome{"max_iterations", last_text_};
  }

  // When a run is cut short, its last text becomes the answer, so guard.on_output must check it.
  asio::awaitable<Outcome> GuardPartialAnswer(Outcome outcome) {
    if (outcome.text.empty()) co_return outcome;
    const HookAnswer verdict = co_await GuardOutput(outcome.text);
    if (verdict.Is("reject")) co_return Rejected(point::kOnOutput, verdict.reason);
    if (verdict.Is("answered")) outcome.text = verdict.text();
    co_return outcome;
  }

  asio::awaitable<HookAnswer> GuardOutput(const std::string& text) {
    return state_->hooks.Ask(point::kOnOutput, DumpJson({{"ans", text}}));
  }

  asio::awaitable<void> PrepareWindow() {
    for (;;) {
      // The request's hooks can be asked in the same round trip only if the window will not change
      // first.
      std::string points = point::kKeep;
      if (!is_to_think_ && !requests_.IsCutDue()) {
        points.append(" ").append(point::kBuild).append(" ").append(point::kChoose);
      }
      if (co_await state_->hooks.OpenRound(points)) break;
      co_await CollectMessages(/*waits=*/false, /*is_last=*/false);
    }
    const HookAnswer kept = co_await state_->hooks.Ask(point::kKeep);
    if (!kept.Is("answered")) co_await requests_.Compact();
    if (std::exchange(is_to_think_, false)) co_await requests_.Think();
  }

  // Fetches the results of slow commands and the messages that people have sent. Returns whether
  // the model has been told anything.
  asio::awaitable<bool> CollectMessages(bool waits, bool is_last) {
    for (;;) {
      auto request = state_->store.journal().collectRequest();
      request.setWait(waits);
      request.setLast(is_last);
      const auto collected = co_await Await(request.send());
      for (const auto text : collected.getMessages()) Tell(FromWire(text), "operation");
      const auto events = co_await GuardSentMessages(*state_, TextsOf(collected.getSent()), false);
      if (AcceptEvents(*state_, events) || collected.getMessages().size() > 0) co_return true;
      if (events.empty()) co_return false;
    }
  }

  void Tell(const std::string& text, const char* from) {
    state_->Add({.text = text}, UserEvent(text, from));
  }

  // What stop.done and guard.on_output have made of a reply.
  struct Judgement {
    HookAnswer stop;
    HookAnswer guard;
  };

  asio::awaitable<Judgement> Judge(Message& reply) {
    Judgement judged;
    const std::string given = DumpJson({{"reply", reply.text}, {"tool_calls", reply.calls.size()}});
    judged.stop = co_await state_->hooks.Ask(point::kDone, given);
    if (judged.stop.value.is_string() && judged.stop.Is("answered"))
      Rewrite(reply, judged.stop.text());
    if (judged.stop.Is("done")) Rewrite(reply, reply.text);
    reply.goes_on =
        judged.stop.Is("ask_again") || (judged.stop.Is("answered") && judged.stop.value.is_null());
    if (reply.goes_on || !reply.calls.empty() || reply.text.empty()) co_return judged;
    judged.guard = co_await GuardOutput(reply.text);
    if (judged.guard.Is("answered")) Rewrite(reply, judged.guard.text());
    if (judged.guard.Is("reject")) Rewrite(reply, judged.guard.reason);
    co_return judged;
  }

  asio::awaitable<Ending> ActOn(Message reply) {
    RunState& state = *state_;
    const auto refusals = requests_.callable().Admit(reply);
    Judgement judged;
    try {
      judged = co_await Judge(reply);
    } catch (...) {
      // A reply that no guard has passed is not stored, but it has been paid for.
      state.store.Append(SpentEvent("reply", reply.usage));
      throw;
    }
    last_text_ = reply.text;
    is_past_cap_ = reply.goes_on;
    co_await Keep(reply);
    if (judged.guard.Is("reject")) co_return Rejected(point::kOnOutput, judged.guard.reason);
    if (judged.stop.Is("done") && reply.text.empty()) {
      co_return Outcome{"stopped", "", judged.stop.reason};
    }
    if (reply.calls.empty() && !reply.goes_on) {
      co_return co_await Conclude(reply, judged.stop.decision.empty());
    }
    co_await AwaitCheckpoint();
    co_await MakeCalls(state, reply.calls, refusals);
    if (judged.stop.Is("ask_again")) co_return co_await AskAgain(judged.stop.text());
    co_return std::nullopt;
  }

  // Stores a reply, and in the same round trip tells the hooks which turn its calls belong to.
  asio::awaitable<void> Keep(const Message& reply) {
    kj::Promise<void> turn_set = kj::READY_NOW;
    if (!reply.calls.empty()) {
      auto request = state_->run.setTurnRequest();
      request.setTurn(AsText(state_->Turn()));
      turn_set = request.send().ignoreResult();
    }
    state_->Add(reply, AssistantEvent(reply));
    co_await state_->store.Flush();
    co_await Await(kj::mv(turn_set));
  }

  asio::awaitable<Ending> AskAgain(std::string text) {
    const HookAnswer verdict = co_await GuardInput(*state_, text);
    if (verdict.Is("reject")) co_return Rejected(point::kOnInput, verdict.reason);
    Tell(text, "hook");
    co_return std::nullopt;
  }

  // For a stored reply that makes no calls. A message that was sent meanwhile gives the model
  // another round. So may a slow command or a schema, unless a hook has ended the run.
  asio::awaitable<Ending> Conclude(const Message& answer, bool may_go_on) {
    if (Ending defect = FindDefect(answer)) co_return defect;
    const BudgetState budget = co_await state_->store.AskBudget();
    const bool is_at_limit = FindLimit() || !budget.why_spent.empty();
    may_go_on = may_go_on && !is_at_limit;
    if (!is_at_limit) {
      if (co_await CollectMessages(may_go_on, /*is_last=*/true)) co_return std::nullopt;
    }
    const std::string& schema = state_->agent.output_schema;
    if (schema.empty()) co_return Outcome{"completed", answer.text};
    const CheckedAnswer checked = CheckAnswer(answer.text, schema);
    if (checked.problem.empty()) co_return Outcome{"completed", checked.json};
    if (!may_go_on || corrections_++ == kMostCorrections) {
      co_return Outcome{"failed", answer.text,
                        "the answer never matched its schema: " + checked.problem + ".", "schema"};
    }
    Tell(SchemaCorrection(checked.problem), "node");
    co_return std::nullopt;
  }

  HttpClient& http_;
  const Task task_;
  const std::shared_ptr<RunState> state_;
  Requests requests_;
  std::optional<kj::Promise<void>> checkpoint_;
  // A resumed run's last step, if that step was its answer. After a defective answer, the model is
  // asked again.
  std::optional<Message> cut_off_answer_;
  std::string last_text_;
  bool is_past_cap_ = false;  // stop.done has asked for the next round, whatever max_iterations is.
  bool is_to_think_ = false;
  unsigned corrections_ = 0;
};

}  // namespace

asio::awaitable<Outcome> Answer(HttpClient& http, Task task, rpc::Run::Client run,
                                rpc::Journal::Client journal) {
  AgentRun agent_run(http, std::move(task), kj::mv(run), kj::mv(journal));
  Outcome failure{.status = "failed"};
  try {
    co_return co_await agent_run.Drive();
  } catch (const kj::Exception& exception) {
    failure.error = ReasonOf(exception);
  } catch (const InputRefused& refusal) {
    failure.error = refusal.what();
    failure.error_kind = "refused";
  } catch (const std::exception& exception) {
    failure.error = exception.what();
  }
  co_return failure;
}

}  // namespace splox::loop
