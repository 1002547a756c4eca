#include "loop/meter.h"

#include "loop/json.h"
#include "loop/tokens.h"

namespace splox::loop {
namespace {

// Passes everything on, and adds to each cost an estimate for the tokens that the provider has not
// reported. Without that, a request that is cancelled just before its end would spend no budget.
class EstimatingProgress final : public PassingProgress {
 public:
  EstimatingProgress(Progress& shown, const Prompt& prompt, const Prices& prices)
      : PassingProgress(shown), prompt_(prompt), prices_(prices) {}

  asio::awaitable<void> Show(const Delta& delta) override {
    streamed_ += delta.text;
    return shown().Show(delta);
  }

  asio::awaitable<void> Spent(Usage usage) override {
    AddEstimate(usage, 0);
    return shown().Spent(std::move(usage));
  }

  // `output` is the estimate for the whole reply, if there is one.
  void AddEstimate(Usage& usage, uint64_t output) {
    output = std::max(output, EstimateTokens(std::exchange(streamed_, {})));
    double missing = 0;
    if (usage.input_tokens == 0) {
      const uint64_t input = EstimateTokens(prompt_.system) + EstimateTokens(prompt_.tools) +
                             EstimateTokens(prompt_.messages);
      missing += static_cast<double>(input) * prices_.input;
    }
    // Anthropic reports a few output tokens at the start of a reply, and the rest only at its end.
    if (usage.output_tokens < output / 2) {
      missing += static_cast<double>(output - usage.output_tokens) * prices_.output;
    }
    usage.cost = usage.cost.value_or(0) + missing / 1e6;
  }

 private:
  const Prompt& prompt_;
  const Prices prices_;
  std::string streamed_;  // What the current attempt has shown.
};

class MeteredModel final : public Model {
 public:
  MeteredModel(std::unique_ptr<Model> model, std::string provider,
               std::function<asio::awaitable<BudgetState>()> ask_budget)
      : model_(std::move(model)),
        provider_(std::move(provider)),
        ask_budget_(std::move(ask_budget)) {}

  asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) override {
    const BudgetState budget = co_await ask_budget_();
    if (!budget.why_spent.empty()) throw BudgetSpent(budget.why_spent);
    if (!budget.needs_price) co_return co_await model_->Ask(prompt, progress);
    const Prices prices = co_await RequirePrices(std::string(prompt.model));
    EstimatingProgress estimating(progress, prompt, prices);
    Message reply = co_await model_->Ask(prompt, estimating);
    if (!reply.usage.cost) estimating.AddEstimate(reply.usage, EstimateTokens(reply));
    co_return reply;
  }

  asio::awaitable<ModelFacts> Facts(std::string model) override {
    return model_->Facts(std::move(model));
  }

  bool scripted() const override { return model_->scripted(); }

 private:
  asio::awaitable<Prices> RequirePrices(std::string name) {
    const ModelFacts facts = co_await model_->Facts(name);
    if (facts.prices) co_return *facts.prices;
    throw std::runtime_error(
        "a budget in money applies, but the price of the model " + DumpJson(name) +
        " of the provider " + DumpJson(provider_) +
        " is unknown. Set input_price and output_price under [models." + DumpJson(name) +
        "] in the config, in US dollars for a million tokens, and run `splox-node reload`.");
  }

  std::unique_ptr<Model> model_;
  std::string provider_;
  std::function<asio::awaitable<BudgetState>()> ask_budget_;
};

}  // namespace

std::unique_ptr<Model> WithMeter(std::unique_ptr<Model> model, std::string provider,
                                 std::function<asio::awaitable<BudgetState>()> ask_budget) {
  return std::make_unique<MeteredModel>(std::move(model), std::move(provider),
                                        std::move(ask_budget));
}

}  // namespace splox::loop
