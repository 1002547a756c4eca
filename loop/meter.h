// Holds a model's requests to the budgets in force.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "loop/providers/model.h"
#include "loop/run_store.h"

namespace splox::loop {

// Thrown in place of a request. It is no runtime_error, so that no code takes it for a provider's
// failure and tries again.
struct BudgetSpent : std::exception {
  explicit BudgetSpent(std::string why) : why(std::move(why)) {}
  const char* what() const noexcept override { return why.c_str(); }

  std::string why;
};

// `ask_budget` is called before each request. Under a budget in money, every usage has a cost: a
// model without a price is refused, and tokens that the provider does not report are estimated.
std::unique_ptr<Model> WithMeter(std::unique_ptr<Model> model, std::string provider,
                                 std::function<asio::awaitable<BudgetState>()> ask_budget);

}  // namespace splox::loop
