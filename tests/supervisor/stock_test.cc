#include "supervisor/sandboxes/stock.h"

#include <gtest/gtest.h>

#include <set>
#include <vector>

namespace splox {
namespace {

using NumberStock = Stock<char, int>;

// Builds the items 1, 2, 3 and so on. Each build waits until the test calls FinishBuild().
class NumberPolicy final : public NumberStock::Policy {
 public:
  void FinishBuild() {
    wait_.poll();
    building_->fulfill();
    wait_.poll();
  }

  NumberStock::Shelf* Find(char wanted) {
    return stock.Find([wanted](char kind) { return kind == wanted; });
  }

  // Adds a shelf, and starts to fill it.
  NumberStock::Shelf& Demand(char kind) {
    NumberStock::Shelf& shelf = stock.Add(kind);
    stock.Refresh(shelf, "host");
    stock.Refill();
    return shelf;
  }

  kj::Promise<void> BeforeRefill() override { return kj::READY_NOW; }
  bool MayBuild() const override { return true; }
  bool OnBuildFailure(NumberStock::Shelf& /*shelf*/, const std::string& /*cause*/) override {
    return false;
  }
  bool IsAlive(const int& item) const override { return !dead.contains(item); }
  void Discard(int item) override { discarded.push_back(item); }

  Task<void> Build(std::shared_ptr<NumberStock::Shelf> shelf) override {
    const std::string host = shelf->host;
    const int item = ++begun;
    auto finished = kj::newPromiseAndFulfiller<void>();
    building_ = kj::mv(finished.fulfiller);
    co_await finished.promise;
    stock.Put(*shelf, host, item);
  }

 private:
  kj::EventLoop loop_;
  kj::WaitScope wait_{loop_};
  kj::Own<kj::PromiseFulfiller<void>> building_;

 public:
  int begun = 0;
  std::set<int> dead;
  std::vector<int> discarded;
  NumberStock stock{*this, 2};
};

TEST(StockTest, AShelfIsFilledToItsSizeAndHandsOutEachLiveItemOnce) {
  NumberPolicy policy;
  NumberStock::Shelf& shelf = policy.Demand('a');
  policy.FinishBuild();
  policy.FinishBuild();
  EXPECT_EQ(policy.stock.size(), 2U);
  EXPECT_EQ(policy.begun, 2);
  policy.dead = {1};
  EXPECT_EQ(policy.stock.Take(shelf), 2);
  EXPECT_EQ(policy.stock.Take(shelf), std::nullopt);
  EXPECT_EQ(policy.discarded, std::vector{1});
}

TEST(StockTest, AChangeOfTheHostDiscardsWhatIsReadyAndWhatIsBeingBuilt) {
  NumberPolicy policy;
  NumberStock::Shelf& shelf = policy.Demand('a');
  policy.FinishBuild();
  policy.stock.Refresh(shelf, "upgraded host");
  policy.FinishBuild();
  policy.FinishBuild();
  EXPECT_EQ(policy.discarded, (std::vector{1, 2}));
  EXPECT_EQ(policy.stock.Take(shelf), 3);
}

TEST(StockTest, TheLeastRecentlyUsedShelfGivesWayUnlessItIsPinned) {
  NumberPolicy policy;
  policy.stock.Add('p', /*pinned=*/true);
  for (const char kind : {'a', 'b', 'c'}) policy.stock.Add(kind);
  policy.Find('a');
  policy.stock.Add('d');
  EXPECT_EQ(policy.Find('b'), nullptr);
  for (const char kind : {'p', 'a', 'c', 'd'}) EXPECT_NE(policy.Find(kind), nullptr);
}

}  // namespace
}  // namespace splox
