#include "loop/providers/informed_model.h"

#include <boost/asio/this_coro.hpp>

#include "loop/providers/catalogue.h"
#include "loop/providers/dropped_input.h"
#include "loop/providers/known_servers.h"
#include "loop/providers/settings.h"

namespace splox::loop {
namespace {

// The operator's prices replace the others as a whole, so that no mix of the two is charged.
void ApplyConfigured(const Json& rule, ModelFacts& facts) {
  facts.context_tokens = rule.value("context_tokens", facts.context_tokens);
  facts.sees_images = rule.value("sees_images", facts.sees_images);
  if (!rule.contains("input_price")) return;
  const double input = rule.value("input_price", 0.0);
  const double write = rule.value("cache_write_price", input);
  facts.prices = {input, rule.value("output_price", 0.0), rule.value("cache_read_price", input),
                  write, write};
  facts.long_requests.reset();
}

void ApplyReported(const ServerFacts& reported, ModelFacts& facts) {
  if (reported.context_tokens > 0) facts.context_tokens = reported.context_tokens;
  facts.sees_images = reported.sees_images.value_or(facts.sees_images);
  if (!reported.prices) return;
  facts.prices = reported.prices;
  facts.long_requests.reset();
}

// Empty if the price is unknown, or the provider has not said how many tokens it used.
std::optional<double> CostOf(const Usage& usage, const ModelFacts& facts, const Prompt& prompt) {
  if (!facts.prices) return std::nullopt;
  const bool is_long =
      facts.long_requests && usage.input_tokens > facts.long_requests->above_tokens;
  const Prices& prices = is_long ? facts.long_requests->prices : *facts.prices;
  const bool is_free = prices.input == 0 && prices.output == 0;
  if (usage.input_tokens == 0 && usage.output_tokens == 0 && !is_free) return std::nullopt;
  const bool lasts_an_hour = usage.cache_write_tokens > 0 &&
                             TextMember(ParseJsonOrNull(prompt.settings), "cache_control") == "1h";
  const auto read = static_cast<double>(usage.cache_read_tokens);
  const auto written = static_cast<double>(usage.cache_write_tokens);
  const double uncached = std::max(0.0, static_cast<double>(usage.input_tokens) - read - written);
  return (uncached * prices.input + read * prices.cache_read +
          written * (lasts_an_hour ? prices.cache_write_1h : prices.cache_write) +
          static_cast<double>(usage.output_tokens) * prices.output) /
         1e6;
}

// Passes everything on, and examines the tokens that each attempt has used.
class InformedProgress final : public PassingProgress {
 public:
  InformedProgress(Progress& shown, Model& model, const Prompt& prompt, HttpClient& http,
                   const Provider& provider)
      : PassingProgress(shown), model_(model), prompt_(prompt), http_(http), provider_(provider) {}

  // An attempt may have failed because of what Ollama dropped, as with an empty reply.
  asio::awaitable<void> Spent(Usage usage) override {
    co_await Examine(usage);
    co_await shown().Spent(usage);
  }

  // Fills in who was asked, and the cost unless the provider has told it. Throws InputRefused if
  // the server has not read all of the prompt.
  asio::awaitable<void> Examine(Usage& usage) {
    usage.provider = provider_.name;
    usage.model = prompt_.model;
    if (!usage.cost) {
      const ModelFacts facts = co_await model_.Facts(usage.model);
      usage.cost = CostOf(usage, facts, prompt_);
    }
    if (model_.scripted()) co_return;
    const auto refused = co_await FindDroppedInput(http_, provider_, prompt_, usage.input_tokens);
    if (!refused) co_return;
    co_await shown().Spent(usage);
    throw InputRefused(*refused);
  }

 private:
  Model& model_;
  const Prompt& prompt_;
  HttpClient& http_;
  const Provider& provider_;
};

class InformedModel final : public Model {
 public:
  InformedModel(std::unique_ptr<Model> model, HttpClient& http, Provider provider)
      : model_(std::move(model)), http_(http), provider_(std::move(provider)) {}

  asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) override {
    KnownServers& servers = KnownServers::Of(co_await asio::this_coro::executor);
    Prompt addressed = prompt;
    if (const LocalServer* local = FindLocalServer(servers.KindOf(provider_))) {
      addressed.server = local->provider;
    }
    InformedProgress informed(progress, *this, prompt, http_, provider_);
    Message reply = co_await model_->Ask(addressed, informed);
    const ServerKind shown = KindOfFingerprint(reply.fingerprint, prompt.model);
    if (shown != ServerKind::kOther) servers.Recognise(provider_, shown);
    co_await informed.Examine(reply.usage);
    co_return reply;
  }

  asio::awaitable<ModelFacts> Facts(std::string model) override {
    ModelFacts facts;
    if (!scripted()) {
      KnownServers& servers = KnownServers::Of(co_await asio::this_coro::executor);
      const LocalServer* local = FindLocalServer(servers.KindOf(provider_));
      if (local == nullptr) facts = LookUpInCatalogue(provider_.name, model);
      if (local != nullptr) facts.how_to_widen = local->how_to_widen;
      ApplyReported(co_await servers.FactsOf(http_, provider_, model), facts);
    }
    if (IsFree(model)) facts.prices = Prices();
    auto rule = configured_.find(model);
    if (rule == configured_.end()) {
      rule = configured_.emplace(model, FindConfiguredTraits(provider_, model)).first;
    }
    ApplyConfigured(rule->second, facts);
    co_return facts;
  }

  bool scripted() const override { return model_->scripted(); }

 private:
  // A server that was only recognised may belong to someone who charges for it. So does Ollama's
  // hosted service, to which a local Ollama passes its "cloud" models on.
  bool IsFree(std::string_view model) const {
    if (scripted()) return true;
    const bool is_hosted = model.ends_with("-cloud") || model.ends_with(":cloud") ||
                           provider_.base_url.starts_with("https://ollama.com");
    return FindLocalServer(KindOfProvider(provider_)) != nullptr && !is_hosted;
  }

  std::unique_ptr<Model> model_;
  HttpClient& http_;
  Provider provider_;
  std::map<std::string, Json> configured_;  // What the config's [models] says of each model.
};

}  // namespace

std::unique_ptr<Model> WithFacts(std::unique_ptr<Model> model, HttpClient& http,
                                 Provider provider) {
  return std::make_unique<InformedModel>(std::move(model), http, std::move(provider));
}

}  // namespace splox::loop
