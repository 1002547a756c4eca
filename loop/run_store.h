// Stores a run's events. While a write is pending the loop may ask hooks, but it waits for the
// write before it asks a model or calls a tool.
#pragma once

#include <kj/vector.h>

#include <string>
#include <vector>

#include "rpc/asio_bridge.h"
#include "rpc/engine.capnp.h"
#include "rpc/wire.h"

namespace splox::loop {

// See Journal.budget in rpc/engine.capnp.
struct BudgetState {
  std::string why_spent;
  bool needs_price = false;
};

class RunStore {
 public:
  explicit RunStore(rpc::Journal::Client journal) : journal_(kj::mv(journal)) {}

  rpc::Journal::Client& journal() { return journal_; }

  // Append and KeepAnswer send at once without waiting. Flush waits for them.
  template <typename... Events>
  void Append(const Events&... events) {
    auto request = journal_.appendRequest();
    request.setEvents({AsText(events)...});
    pending_.add(request.send().then([this](auto stored) { has_budget_ = stored.getHasBudget(); }));
  }

  void AppendAll(const std::vector<std::string>& events) {
    auto request = journal_.appendRequest();
    auto list = request.initEvents(events.size());
    for (size_t i = 0; i < events.size(); ++i) list.set(i, AsText(events[i]));
    pending_.add(request.send().ignoreResult());
  }

  void KeepAnswer(const std::string& key, const std::string& answer) {
    auto request = journal_.keepAnswerRequest();
    request.setKey(AsText(key));
    request.setAnswer(AsText(answer));
    pending_.add(request.send().ignoreResult());
  }

  asio::awaitable<void> Flush() {
    if (!pending_.empty()) co_await rpc::Await(kj::joinPromises(pending_.releaseAsArray()));
  }

  // Costs a round trip only if the run or its tenant has a budget.
  asio::awaitable<BudgetState> AskBudget() {
    if (!has_budget_) co_return BudgetState();
    const auto state = co_await rpc::Await(journal_.budgetRequest().send());
    co_return BudgetState{FromWire(state.getWhySpent()), state.getNeedsPrice()};
  }

 private:
  rpc::Journal::Client journal_;
  bool has_budget_ = true;
  kj::Vector<kj::Promise<void>> pending_;
};

}  // namespace splox::loop
