#include "loop/run.h"

#include "loop/events.h"
#include "loop/history.h"
#include "loop/providers/model.h"
#include "loop/toolbox.h"

namespace splox::loop {
namespace {

using rpc::Await;
using Clock = std::chrono::steady_clock;

std::string Copy(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

capnp::Text::Reader View(const std::string& text) { return {text.c_str(), text.size()}; }

Provider ReadProvider(const Agent& agent, rpc::Provider::Reader provider) {
  return {.name = agent.provider,
          .endpoint = agent.endpoint,
          .api = Copy(provider.getApi()),
          .base_url = Copy(provider.getBaseUrl()),
          .api_key = Copy(provider.getApiKey()),
          .script = Copy(provider.getScript()),
          .script_path = Copy(provider.getScriptPath()),
          .stall_seconds = provider.getStallSeconds(),
          .max_attempts = provider.getMaxAttempts()};
}

Toolbox ReadTools(const Agent& agent, rpc::Run::ToolsResults::Reader listing) {
  std::string problems;
  for (const auto problem : listing.getProblems()) problems += "\n" + Copy(problem);
  if (!problems.empty()) {
    throw std::runtime_error("agent \"" + agent.name +
                             "\" names tools that cannot be offered:" + problems);
  }
  std::vector<Tool> tools;
  for (const auto tool : listing.getTools()) {
    tools.push_back(
        {Copy(tool.getName()), Copy(tool.getDescription()), Copy(tool.getInputSchema())});
  }
  return Toolbox(std::move(tools));
}

std::vector<Message> ReadHistory(capnp::List<capnp::Text>::Reader events) {
  std::vector<Message> stored;
  for (const auto event : events) stored.push_back(ReadMessageEvent({event.begin(), event.size()}));
  return RepairHistory(std::move(stored));
}

ToolResult ReadResult(rpc::ToolResult::Reader result) {
  if (result.isValue()) return ReadToolValue(Copy(result.getValue()));
  return {.error_kind = Copy(result.getError().getKind()),
          .error_message = Copy(result.getError().getMessage())};
}

std::string Describe(const kj::Exception& exception) {
  constexpr std::string_view kPrefix = "remote exception: ";
  std::string_view text = exception.getDescription().cStr();
  while (text.starts_with(kPrefix)) text.remove_prefix(kPrefix.size());
  return std::string(text);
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

class AgentRun final : public Progress {
 public:
  AgentRun(HttpClient& http, rpc::Run::Client run, rpc::Journal::Client journal)
      : http_(http), run_(kj::mv(run)), journal_(kj::mv(journal)) {}

  asio::awaitable<Outcome> Drive(const Task& task) {
    co_await AskForAgent(task);
    co_await Prepare();
    co_await Begin(task.message);
    for (uint64_t iteration = 1;; ++iteration) {
      const Prompt prompt{agent_.model, agent_.system_prompt, agent_.settings, toolbox_.tools(),
                          history_};
      Message reply = co_await model_->Ask(prompt, *this);
      const auto refusals = toolbox_.Admit(reply);
      co_await Keep(reply, iteration);
      if (reply.calls.empty()) co_return Conclude(reply);
      // In order: a model that writes a file and then tests it means the one before the other.
      for (size_t i = 0; i < reply.calls.size(); ++i) co_await Settle(reply.calls[i], refusals[i]);
      if (iteration == agent_.max_iterations) co_return Outcome{"max_iterations", reply.text};
    }
  }

  asio::awaitable<void> Show(const Delta& delta) override {
    auto request = journal_.showRequest();
    request.setEvent(View(DeltaEvent(delta)));
    return Await(request.send());
  }

  asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                 std::chrono::milliseconds delay) override {
    return Store(RetryEvent(attempt, reason, delay));
  }

 private:
  asio::awaitable<void> AskForAgent(const Task& task) {
    auto request = run_.agentRequest();
    request.setProgram(View(task.program));
    request.setName(View(task.agent));
    const auto declared = co_await Await(request.send());
    agent_ = ReadAgent(Copy(declared.getProgram()), Copy(declared.getSpec()), task.overrides);
  }

  asio::awaitable<void> Prepare() {
    auto provider_request = journal_.providerRequest();
    provider_request.setName(View(agent_.provider));
    provider_request.setEndpoint(agent_.endpoint);
    auto tools_request = run_.toolsRequest();
    auto sources = tools_request.initSources(agent_.tool_sources.size());
    for (unsigned i = 0; i < sources.size(); ++i) sources.set(i, View(agent_.tool_sources[i]));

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

  asio::awaitable<void> Begin(const std::string& message) {
    history_.push_back({.text = message});
    return Store(AgentEvent(agent_, model_->scripted()), UserEvent(history_.back()));
  }

  // Stores a reply, and in the same round trip tells the hooks which turn its calls belong to.
  asio::awaitable<void> Keep(const Message& reply, uint64_t iteration) {
    history_.push_back(reply);
    usage_.input_tokens += reply.usage.input_tokens;
    usage_.output_tokens += reply.usage.output_tokens;
    auto turn_set = reply.calls.empty() ? kj::Promise<void>(kj::READY_NOW) : SetTurn(iteration);
    co_await Store(AssistantEvent(reply));
    co_await Await(kj::mv(turn_set));
  }

  kj::Promise<void> SetTurn(uint64_t iteration) {
    auto request = run_.setTurnRequest();
    request.setTurn(View(TurnJson(agent_, iteration, usage_)));
    return request.send().ignoreResult();
  }

  asio::awaitable<void> Settle(const Call& call, std::optional<ToolResult> result) {
    const auto began = Clock::now();
    if (!result) result = co_await Execute(call);
    const auto took = std::chrono::round<std::chrono::milliseconds>(Clock::now() - began);
    history_.push_back(ResultMessage(call.id, *result));
    co_await Store(ResultEvent(call, *result, took));
  }

  asio::awaitable<ToolResult> Execute(const Call& call) {
    auto request = run_.callRequest();
    request.setTool(View(call.name));
    request.setArguments(View(call.arguments));
    const auto response = co_await Await(request.send());
    co_return ReadResult(response.getResult());
  }

  template <typename... Events>
  asio::awaitable<void> Store(const Events&... events) {
    auto request = journal_.appendRequest();
    request.setEvents({View(events)...});
    return Await(request.send().ignoreResult());
  }

  HttpClient& http_;
  rpc::Run::Client run_;
  rpc::Journal::Client journal_;
  Agent agent_;
  std::unique_ptr<Model> model_;
  Toolbox toolbox_;
  std::vector<Message> history_;
  Usage usage_;
};

}  // namespace

asio::awaitable<Outcome> Answer(HttpClient& http, Task task, rpc::Run::Client run,
                                rpc::Journal::Client journal) {
  AgentRun agent_run(http, kj::mv(run), kj::mv(journal));
  Outcome failure{.status = "failed"};
  try {
    co_return co_await agent_run.Drive(task);
  } catch (const kj::Exception& exception) {
    failure.error = Describe(exception);
  } catch (const std::exception& exception) {
    failure.error = exception.what();
  }
  co_return failure;
}

}  // namespace splox::loop
