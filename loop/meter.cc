#include "loop/meter.h"

#include "loop/json.h"

namespace splox::loop {
namespace {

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
    if (budget.needs_price) co_await RequirePrice(std::string(prompt.model));
    Message reply = co_await model_->Ask(prompt, progress);
    has_hidden_a_cost_ = budget.needs_price && !reply.usage.cost;
    co_return reply;
  }

  asio::awaitable<ModelFacts> Facts(std::string model) override {
    return model_->Facts(std::move(model));
  }

  bool scripted() const override { return model_->scripted(); }

 private:
  asio::awaitable<void> RequirePrice(std::string name) {
    if (has_hidden_a_cost_) {
      throw std::runtime_error("a budget in money applies, but the provider " +
                               DumpJson(provider_) +
                               " did not say how many tokens its last reply used.");
    }
    const ModelFacts facts = co_await model_->Facts(name);
    if (facts.prices) co_return;
    throw std::runtime_error(
        "a budget in money applies, but the price of the model " + DumpJson(name) +
        " of the provider " + DumpJson(provider_) +
        " is unknown. Set input_price and output_price under [models." + DumpJson(name) +
        "] in the config, in US dollars for a million tokens, and run `splox-node reload`.");
  }

  std::unique_ptr<Model> model_;
  std::string provider_;
  std::function<asio::awaitable<BudgetState>()> ask_budget_;
  bool has_hidden_a_cost_ = false;
};

}  // namespace

std::unique_ptr<Model> WithMeter(std::unique_ptr<Model> model, std::string provider,
                                 std::function<asio::awaitable<BudgetState>()> ask_budget) {
  return std::make_unique<MeteredModel>(std::move(model), std::move(provider),
                                        std::move(ask_budget));
}

}  // namespace splox::loop
