#include "loop/models.h"

#include <capnp/message.h>

#include "loop/config_watch.h"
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

// Ends the attempts with a provider's earlier settings.
struct SettingsReplaced : std::exception {};

// A model that follows reloads of the node's config. Each request uses the provider's settings as
// they are at that time, and a request in progress is never cut off.
class FollowingModel final : public Model {
 public:
  FollowingModel(HttpClient& http, rpc::Journal::Client journal, ModelChoice choice,
                 std::string asker)
      : http_(http),
        journal_(kj::mv(journal)),
        choice_(std::move(choice)),
        asker_(std::move(asker)) {}
  ~FollowingModel() noexcept override = default;

  asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) override {
    Watching watching(*this, progress);
    for (;;) {
      co_await Follow();
      const std::shared_ptr<Model> asked = model_;
      try {
        co_return co_await asked->Ask(prompt, watching);
      } catch (const SettingsReplaced&) {
        continue;
      }
    }
  }

  asio::awaitable<ModelFacts> Facts(std::string model) override {
    co_await Follow();
    const std::shared_ptr<Model> asked = model_;
    co_return co_await asked->Facts(std::move(model));
  }

  bool scripted() const override { return model_->scripted(); }

  // Returns whether the settings have changed. If they have not, the model keeps what it has learnt
  // from the provider's refusals. Throws if the node no longer has the provider, or its key.
  asio::awaitable<bool> Follow() {
    if (watch_ && !watch_->has_changed()) co_return false;
    auto watch = std::make_unique<ConfigWatch>(journal_);
    auto request = journal_.providerRequest();
    request.setName(AsText(choice_.provider));
    request.setEndpoint(choice_.endpoint);
    const auto found = co_await rpc::Await(request.send());
    kj::Array<capnp::word> settings = capnp::canonicalize(found.getProvider());
    const bool differs = settings.asBytes() != settings_.asBytes();
    if (differs) model_ = OpenModel(http_, ReadProvider(choice_, asker_, found.getProvider()));
    settings_ = kj::mv(settings);
    watch_ = std::move(watch);
    co_return differs;
  }

 private:
  // An attempt that fails after a reload, as with a key that has been replaced, is repeated with
  // the new settings. It is no failure for errors.on.
  class Watching final : public PassingProgress {
   public:
    Watching(FollowingModel& model, Progress& shown) : PassingProgress(shown), model_(model) {}

    asio::awaitable<bool> Failed(const std::string& reason) override {
      // Any call will do: the news of an earlier reload arrives before its answer.
      co_await rpc::Await(model_.journal_.budgetRequest().send());
      const bool differs = co_await model_.Follow();
      if (!differs) co_return co_await shown().Failed(reason);
      co_await shown().Retrying(1, reason, std::chrono::milliseconds(0));
      throw SettingsReplaced();
    }

   private:
    FollowingModel& model_;
  };

  HttpClient& http_;
  rpc::Journal::Client journal_;
  const ModelChoice choice_;
  const std::string asker_;
  std::unique_ptr<ConfigWatch> watch_;
  kj::Array<capnp::word> settings_;
  std::shared_ptr<Model> model_;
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
  auto following = std::make_unique<FollowingModel>(http_, store_.journal(), choice, agent_.name);
  co_await following->Follow();
  auto model =
      WithMeter(std::move(following), choice.provider, [this] { return store_.AskBudget(); });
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
