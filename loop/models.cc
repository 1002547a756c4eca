#include "loop/models.h"

#include "loop/events.h"
#include "loop/meter.h"

namespace splox::loop {
namespace {

// Shows nothing, and reports only what is spent.
class UsageReporter final : public Progress {
 public:
  explicit UsageReporter(rpc::UsageSink::Client sink) : sink_(kj::mv(sink)) {}

  asio::awaitable<void> Show(const Delta&) override { co_return; }
  asio::awaitable<void> Retrying(unsigned, const std::string&, std::chrono::milliseconds) override {
    co_return;
  }
  asio::awaitable<void> Spent(Usage usage) override {
    auto request = sink_.addRequest();
    request.setUsage(AsText(UsageText(usage)));
    co_await rpc::Await(request.send());
  }

 private:
  rpc::UsageSink::Client sink_;
};

}  // namespace

ModelChoice ModelChoice::With(const Overrides& other) const {
  ModelChoice changed = *this;
  if (!other.provider.empty() && other.provider != provider)
    changed = {other.provider, false, model};
  if (!other.model.empty()) changed.model = other.model;
  return changed;
}

Provider ReadProvider(const ModelChoice& choice, std::string asker, rpc::Provider::Reader wire) {
  return {.name = choice.provider,
          .endpoint = choice.endpoint,
          .api = FromWire(wire.getApi()),
          .base_url = FromWire(wire.getBaseUrl()),
          .api_key = FromWire(wire.getApiKey()),
          .script = FromWire(wire.getScript()),
          .script_path = FromWire(wire.getScriptPath()),
          .stall_seconds = wire.getStallSeconds(),
          .max_attempts = wire.getMaxAttempts(),
          .model_rules = FromWire(wire.getModelRules()),
          .agent = std::move(asker)};
}

asio::awaitable<Model*> Models::Open(ModelChoice choice) {
  const std::pair key(choice.provider, choice.endpoint);
  if (const auto found = open_.find(key); found != open_.end()) co_return found->second.get();
  auto request = store_.journal().providerRequest();
  request.setName(AsText(choice.provider));
  request.setEndpoint(choice.endpoint);
  const auto found = co_await rpc::Await(request.send());
  auto model = OpenModel(http_, ReadProvider(choice, agent_.name, found.getProvider()));
  model = WithMeter(std::move(model), choice.provider, [this] { return store_.AskBudget(); });
  // A transcript must never present a script's replies as a model's.
  if (model->scripted() && !open_.empty()) {
    const Agent chosen{.program = agent_.program,
                       .name = agent_.name,
                       .model = choice.model,
                       .provider = choice.provider,
                       .endpoint = choice.endpoint};
    store_.Append(AgentEvent(chosen, true));
  }
  co_return open_.emplace(key, std::move(model)).first->second.get();
}

asio::awaitable<void> HiddenProgress::Retrying(unsigned attempt, const std::string& reason,
                                               std::chrono::milliseconds delay) {
  if (shown_ != nullptr) co_await shown_->Retrying(attempt, reason, delay);
}

asio::awaitable<Message> AskOnce(HttpClient& http, Provider provider, std::string model,
                                 std::string question, bool needs_price,
                                 rpc::UsageSink::Client spent) {
  const std::string name = provider.name;
  const auto budget = [needs_price]() -> asio::awaitable<BudgetState> {
    co_return BudgetState{.needs_price = needs_price};
  };
  const auto asked = WithMeter(OpenModel(http, std::move(provider)), name, budget);
  const Message message{.text = std::move(question)};
  const Prompt prompt{model, "", "{}", {}, std::span(&message, 1)};
  UsageReporter progress(kj::mv(spent));
  Message reply = co_await asked->Ask(prompt, progress);
  co_await progress.Spent(reply.usage);
  if (reply.media.empty()) co_return reply;
  throw std::runtime_error(
      "the model answered with a picture or a sound, and t.llm returns only text. Call an agent "
      "with that model instead.");
}

}  // namespace splox::loop
