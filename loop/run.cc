#include "loop/run.h"

#include <map>

#include "loop/events.h"
#include "loop/history.h"
#include "loop/hooks.h"
#include "loop/mcp/servers.h"
#include "loop/memory.h"
#include "loop/providers/model.h"
#include "loop/thinking.h"
#include "loop/toolbox.h"
#include "rpc/wire.h"

namespace splox::loop {
namespace {

using rpc::Await;
using Clock = std::chrono::steady_clock;

Provider ReadProvider(const Agent& agent, rpc::Provider::Reader provider) {
  return {.name = agent.provider,
          .endpoint = agent.endpoint,
          .api = FromWire(provider.getApi()),
          .base_url = FromWire(provider.getBaseUrl()),
          .api_key = FromWire(provider.getApiKey()),
          .script = FromWire(provider.getScript()),
          .script_path = FromWire(provider.getScriptPath()),
          .stall_seconds = provider.getStallSeconds(),
          .max_attempts = provider.getMaxAttempts(),
          .model_rules = FromWire(provider.getModelRules()),
          .agent = agent.name};
}

Toolbox ReadTools(const Agent& agent, rpc::Run::ToolsResults::Reader listing) {
  std::string problems;
  for (const auto problem : listing.getProblems()) problems += "\n" + FromWire(problem);
  if (!problems.empty()) {
    throw std::runtime_error("agent \"" + agent.name +
                             "\" names tools that cannot be offered:" + problems);
  }
  std::vector<Tool> tools;
  for (const auto tool : listing.getTools()) {
    tools.push_back({FromWire(tool.getName()), FromWire(tool.getDescription()),
                     FromWire(tool.getInputSchema())});
  }
  return Toolbox(std::move(tools));
}

std::vector<Message> ReadHistory(capnp::List<capnp::Text>::Reader events) {
  std::vector<Message> stored;
  for (const auto event : events) stored.push_back(ReadMessageEvent({event.begin(), event.size()}));
  return RepairHistory(std::move(stored));
}

ToolResult ReadResult(rpc::Run::CallResults::Reader response) {
  const auto wire = response.getResult();
  ToolResult result = wire.isValue()
                          ? ReadToolValue(FromWire(wire.getValue()))
                          : ToolResult{.error_kind = FromWire(wire.getError().getKind()),
                                       .error_message = FromWire(wire.getError().getMessage())};
  result.shown = FromWire(response.getShown());
  return result;
}

// The outcome of a reply that makes no calls.
Outcome Conclude(const Message& reply) {
  if (reply.finish == Message::Finish::kFiltered) {
    return {"failed", reply.text, "the provider's content filter stopped the answer."};
  }
  if (reply.finish == Message::Finish::kTokenLimit && reply.text.empty()) {
    return {"failed", "",
            "the model reached its limit on output tokens before it wrote an answer. Raise the "
            "agent's max_output_tokens, or lower its reasoning."};
  }
  return {"completed", reply.text};
}

// For a request whose answer is not the agent's.
class Unshown final : public Progress {
 public:
  explicit Unshown(Progress& shown) : shown_(shown) {}

  asio::awaitable<void> Show(const Delta&) override { co_return; }

  asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                 std::chrono::milliseconds delay) override {
    return shown_.Retrying(attempt, reason, delay);
  }

 private:
  Progress& shown_;
};

class AgentRun final : public Progress {
 public:
  AgentRun(HttpClient& http, rpc::Run::Client run, rpc::Journal::Client journal)
      : http_(http), run_(kj::mv(run)), journal_(kj::mv(journal)) {}

  asio::awaitable<Outcome> Drive(const Task& task) {
    co_await AskForAgent(task);
    co_await Prepare();
    co_await AddSubAgents();
    co_await ListSkills();
    co_await mcp::AddServers(http_, agent_.tool_sources, agent_.tool_timeout > 0, run_, journal_,
                             toolbox_);
    toolbox_.Tailor(agent_.excluded_tools, agent_.tool_notes);
    co_await Begin(task);
    is_to_think_ = iteration_ == 0 && thought_by_.empty() && ThinksAbout(agent_, task.message);
    const Outcome outcome = co_await MakeRounds();
    co_await AwaitResultsStored();
    co_await AwaitCheckpoint();
    co_return outcome;
  }

  asio::awaitable<void> Show(const Delta& delta) override {
    auto request = journal_.showRequest();
    request.setEvent(AsText(DeltaEvent(delta)));
    return Await(request.send());
  }

  asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                 std::chrono::milliseconds delay) override {
    return Store(RetryEvent(attempt, reason, delay));
  }

 private:
  asio::awaitable<Outcome> MakeRounds() {
    // A resumed run may have been cut off after its answer, or in its last round.
    if (history_.back().role == Message::Role::kAssistant) co_return Conclude(history_.back());
    for (bool has_had_round = iteration_ > 0;; has_had_round = true) {
      BeginCheckpoint();
      if (has_had_round) {
        if (auto outcome = co_await AfterRound()) co_return *outcome;
      }
      ++iteration_;
      co_await Compact();
      if (std::exchange(is_to_think_, false)) co_await Think();
      Message reply = co_await AskModel();
      const auto refusals = toolbox_.Admit(reply);
      co_await Keep(reply);
      if (reply.calls.empty()) co_return Conclude(reply);
      co_await AwaitCheckpoint();
      co_await MakeCalls(reply.calls, refusals);
    }
  }

  // It is made while the model thinks.
  void BeginCheckpoint() {
    if (!checkpoints_) return;
    auto request = journal_.checkpointRequest();
    request.setStep(iteration_);
    checkpoint_.emplace(request.send().ignoreResult());
  }

  asio::awaitable<void> AwaitCheckpoint() {
    if (!checkpoint_) co_return;
    kj::Promise<void> made = kj::mv(*checkpoint_);
    checkpoint_.reset();
    co_await Await(kj::mv(made));
  }

  // The hooks are asked meanwhile, but no model and no tool.
  asio::awaitable<void> AwaitResultsStored() {
    if (!storing_.empty()) co_await Await(kj::joinPromises(storing_.releaseAsArray()));
  }

  asio::awaitable<void> AskForAgent(const Task& task) {
    auto request = run_.agentRequest();
    request.setProgram(AsText(task.program));
    request.setName(AsText(task.agent));
    const auto declared = co_await Await(request.send());
    agent_ =
        ReadAgent(FromWire(declared.getProgram()), FromWire(declared.getSpec()), task.overrides);
    memory_ = ReadMemorySettings(agent_.settings);
    token_budget_ = task.token_budget;
    checkpoints_ = task.checkpoints;
  }

  asio::awaitable<void> Prepare() {
    auto provider_request = journal_.providerRequest();
    provider_request.setName(AsText(agent_.provider));
    provider_request.setEndpoint(agent_.endpoint);
    auto tools_request = run_.toolsRequest();
    const auto listed = mcp::OtherSources(agent_.tool_sources);
    auto sources = tools_request.initSources(listed.size());
    for (unsigned i = 0; i < sources.size(); ++i) sources.set(i, AsText(listed[i]));

    auto provider_call = provider_request.send();
    auto tools_call = tools_request.send();
    auto history_call = journal_.historyRequest().send();
    const auto provider = co_await Await(kj::mv(provider_call));
    model_ = OpenModel(http_, ReadProvider(agent_, provider.getProvider()));
    const auto listing = co_await Await(kj::mv(tools_call));
    toolbox_ = ReadTools(agent_, listing);
    const auto stored = co_await Await(kj::mv(history_call));
    history_ = ReadHistory(stored.getMessages());
  }

  asio::awaitable<void> AddSubAgents() {
    for (const std::string& name : agent_.sub_agents) {
      auto ask = run_.agentRequest();
      ask.setProgram(AsText(agent_.program));
      ask.setName(AsText(name));
      const auto declared = co_await Await(ask.send());
      const Tool tool = AgentAsTool(FromWire(declared.getSpec()));
      toolbox_.Add(tool);
      auto add = journal_.addAgentRequest();
      add.initTool().setName(AsText(tool.name));
      add.getTool().setInputSchema(AsText(tool.input_schema));
      add.setProgram(AsText(agent_.program));
      add.setAgent(AsText(name));
      co_await Await(add.send().ignoreResult());
    }
  }

  asio::awaitable<void> ListSkills() {
    if (agent_.skills.empty()) co_return;
    auto request = run_.skillsRequest();
    auto names = request.initNames(agent_.skills.size());
    for (unsigned i = 0; i < names.size(); ++i) names.set(i, AsText(agent_.skills[i]));
    const auto found = co_await Await(request.send());
    std::string& prompt = agent_.system_prompt;
    prompt += prompt.empty() ? "" : "\n\n";
    prompt += "# Skills\n\nBefore a task that one of these fits, read its file and follow it.\n\n";
    for (const auto skill : found.getSkills()) {
      prompt += "- " + FromWire(skill.getName()) + " (" + FromWire(skill.getPath()) +
                "): " + FromWire(skill.getDescription()) + "\n";
    }
  }

  // Stores the message, unless the run has done so before and now goes on from its own steps.
  asio::awaitable<void> Begin(const Task& task) {
    bool resumed = false;
    for (const Message& step : history_) {
      if (step.run != task.run) continue;
      resumed = true;
      iteration_ += step.role == Message::Role::kAssistant;
      if (step.is_thought) thought_by_ = step.origin;
      Count(step);
    }
    history_ = ApplySummaries(std::move(history_));
    const std::string who = AgentEvent(agent_, model_->scripted());
    if (resumed) co_return co_await Store(who);
    history_.push_back({.text = task.message});
    co_await Store(who, UserEvent(history_.back()));
    for (const std::string& key : memory_.unknown_keys) {
      co_await Store(LogEvent("context_memory has " + key + ", which this node ignores. It knows " +
                              kMemoryKeys + ".\n"));
    }
  }

  asio::awaitable<void> Compact() {
    EvictImages(history_, memory_.max_images);
    const size_t cut = model_->scripted() ? 0 : FindCut(history_, memory_);
    if (cut == 0) co_return;
    if (memory_.strategy == MemorySettings::Strategy::kWindow) co_return SlideWindow(history_, cut);

    co_await AwaitResultsStored();
    const Message old{.text = Transcript(std::span(history_).first(cut), memory_.max_tokens * 3)};
    const Prompt prompt{agent_.model, memory_.summary_prompt, "{}", {}, std::span(&old, 1)};
    Unshown progress(*this);
    Message summary = co_await model_->Ask(prompt, progress);
    if (summary.text.empty())
      throw std::runtime_error(
          "the model wrote no summary of the chat, which has outgrown context_memory.");
    summary.keeps = history_.size() - cut;
    Count(summary);
    co_await Store(SummaryEvent(summary));
    ApplySummary(history_, summary);
  }

  asio::awaitable<void> Think() {
    const Thinking& thinking = *agent_.thinking;
    const Overrides choice{.provider = thinking.provider, .model = thinking.model};
    Model* model = co_await ChooseModel(choice);
    const std::string system = ThinkingSystemPrompt(agent_, toolbox_.tools());
    const Message question = ThinkingQuestion(history_, memory_.max_tokens * 3);
    const Prompt prompt{thinking.model, system, thinking.settings, {}, std::span(&question, 1)};
    Unshown progress(*this);
    const Message reply = co_await model->Ask(prompt, progress);
    thought_by_ = thinking.provider.empty() ? agent_.provider : thinking.provider;
    const Message thought{.text = reply.text, .usage = reply.usage, .origin = thought_by_};
    Count(thought);
    co_await Store(ThinkingEvent(thought, thinking.model));
    AddThought(history_.back(), thought);
  }

  asio::awaitable<Message> AskModel() {
    const RoundChanges changes = co_await hooks_.BeforeRequest(Turn());
    co_await AwaitResultsStored();
    Model* model = co_await ChooseModel(changes.model);
    const Prompt prompt{changes.model.model.empty() ? agent_.model : changes.model.model,
                        changes.system ? *changes.system : agent_.system_prompt,
                        agent_.settings,
                        toolbox_.tools(),
                        changes.messages ? *changes.messages : history_,
                        iteration_ + (thought_by_ == agent_.provider)};
    co_return co_await model->Ask(prompt, *this);
  }

  // The provider that hooks/model.py or `thinking` names, or else the agent's own.
  asio::awaitable<Model*> ChooseModel(const Overrides& choice) {
    if (choice.provider.empty() || choice.provider == agent_.provider) co_return model_.get();
    std::unique_ptr<Model>& other = other_models_[choice.provider];
    if (other) co_return other.get();
    auto request = journal_.providerRequest();
    request.setName(AsText(choice.provider));
    const auto found = co_await Await(request.send());
    const Agent chosen{.program = agent_.program,
                       .name = agent_.name,
                       .model = choice.model,
                       .provider = choice.provider};
    other = OpenModel(http_, ReadProvider(chosen, found.getProvider()));
    if (other->scripted()) co_await Store(AgentEvent(chosen, true));
    co_return other.get();
  }

  std::string Turn() const { return TurnJson(agent_, iteration_, usage_); }

  // The run's outcome, if it is not to have another round.
  asio::awaitable<std::optional<Outcome>> AfterRound() {
    const StopVerdict verdict = co_await hooks_.AfterRound(Turn());
    if (verdict.reason) co_return Outcome{"stopped", last_text_, *verdict.reason};
    if (const uint64_t used = usage_.input_tokens + usage_.output_tokens;
        token_budget_ > 0 && used >= token_budget_) {
      co_return Outcome{"stopped", last_text_,
                        "the run has used " + std::to_string(used) + " tokens of its budget of " +
                            std::to_string(token_budget_) + "."};
    }
    if (iteration_ >= agent_.max_iterations && !verdict.past_cap)
      co_return Outcome{"max_iterations", last_text_};
    co_return std::nullopt;
  }

  void Count(const Message& reply) {
    usage_.input_tokens += reply.usage.input_tokens;
    usage_.output_tokens += reply.usage.output_tokens;
    if (reply.role == Message::Role::kAssistant && !reply.keeps) last_text_ = reply.text;
  }

  // Stores a reply, and in the same round trip tells the hooks which turn its calls belong to.
  asio::awaitable<void> Keep(const Message& reply) {
    history_.push_back(reply);
    Count(reply);
    auto turn_set = reply.calls.empty() ? kj::Promise<void>(kj::READY_NOW) : SetTurn();
    co_await Store(AssistantEvent(reply));
    co_await Await(kj::mv(turn_set));
  }

  kj::Promise<void> SetTurn() {
    auto request = run_.setTurnRequest();
    request.setTurn(AsText(Turn()));
    return request.send().ignoreResult();
  }

  // In order: a model that writes a file and then tests it means the one before the other. Only
  // sub-agents that stand side by side work at the same time.
  asio::awaitable<void> MakeCalls(const std::vector<Call>& calls,
                                  const std::vector<std::optional<ToolResult>>& refusals) {
    for (size_t next = 0; next < calls.size();) {
      co_await hooks_.BeforeCall(Turn());
      co_await AwaitResultsStored();
      kj::Vector<kj::Promise<Message>> together;
      do {
        together.add(Settle(calls[next], refusals[next]));
      } while (++next < calls.size() && toolbox_.IsAgent(calls[next - 1]) &&
               toolbox_.IsAgent(calls[next]));
      auto results = co_await Await(kj::joinPromises(together.releaseAsArray()));
      for (Message& result : results) history_.push_back(std::move(result));
    }
  }

  // Makes the call unless it is refused, and stores its result as soon as there is one.
  kj::Promise<Message> Settle(const Call& call, const std::optional<ToolResult>& refusal) {
    auto store = [this, call, began = Clock::now()](ToolResult result) {
      const auto took = std::chrono::round<std::chrono::milliseconds>(Clock::now() - began);
      storing_.add(Append(ResultEvent(call, result, took, iteration_)));
      return ResultMessage(call.id, result);
    };
    if (refusal) return store(*refusal);
    auto request = run_.callRequest();
    request.setTool(AsText(call.name));
    request.setArguments(AsText(call.arguments));
    if (!toolbox_.IsAgent(call)) request.setTimeoutSeconds(agent_.tool_timeout);
    return request.send()
        .then([](auto response) { return ReadResult(response); })
        .then(kj::mv(store));
  }

  template <typename... Events>
  asio::awaitable<void> Store(const Events&... events) {
    return Await(Append(events...));
  }

  template <typename... Events>
  kj::Promise<void> Append(const Events&... events) {
    auto request = journal_.appendRequest();
    request.setEvents({AsText(events)...});
    return request.send().ignoreResult();
  }

  HttpClient& http_;
  rpc::Run::Client run_;
  rpc::Journal::Client journal_;
  Agent agent_;
  std::unique_ptr<Model> model_;
  Toolbox toolbox_;
  std::vector<Message> history_;
  Hooks hooks_{run_, agent_, history_};
  std::map<std::string, std::unique_ptr<Model>> other_models_;
  MemorySettings memory_;
  Usage usage_;
  uint64_t token_budget_ = 0;
  uint64_t iteration_ = 0;
  bool checkpoints_ = false;
  std::optional<kj::Promise<void>> checkpoint_;
  kj::Vector<kj::Promise<void>> storing_;
  std::string last_text_;
  bool is_to_think_ = false;
  std::string thought_by_;  // The provider, once this run has had its thinking step.
};

}  // namespace

asio::awaitable<Outcome> Answer(HttpClient& http, Task task, rpc::Run::Client run,
                                rpc::Journal::Client journal) {
  AgentRun agent_run(http, kj::mv(run), kj::mv(journal));
  Outcome failure{.status = "failed"};
  try {
    co_return co_await agent_run.Drive(task);
  } catch (const kj::Exception& exception) {
    failure.error = ReasonOf(exception);
  } catch (const std::exception& exception) {
    failure.error = exception.what();
  }
  co_return failure;
}

}  // namespace splox::loop
