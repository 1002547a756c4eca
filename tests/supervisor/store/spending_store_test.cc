#include "supervisor/store/spending_store.h"

#include "base/clock.h"
#include "tests/supervisor/store/temporary_store.h"

namespace splox {
namespace {

using SpendingStoreTest = TemporaryStore;

TEST_F(SpendingStoreTest, ManyNamesAndOldRowsShrinkTheLedgerAndLoseNothing) {
  SpendingStore& spending = store_->spending();
  for (int i = 0; i < 5000; ++i) {
    const std::string name = std::to_string(i);
    spending.Charge({.sandbox_name = name + "@acme"},
                    R"({"input_tokens":3,"cost":0.1,"model":")" + name + "\"}");
  }
  EXPECT_EQ(spending.counters().size(), 101);
  const int64_t now = NowMilliseconds(), day = 86'400'000;
  for (const int64_t days : {0, 1, 9, 402}) {
    database().Transact(Database::Commit::kWritten, [&] {
      while (spending.MergeOldRow(now + days * day)) continue;
    });
    // The charges may straddle two spans.
    EXPECT_LE(Count("SELECT count(*) FROM spending"), 2 * 1201);
    const LabelledSpending sums = spending.Sum(0, "tenant", "acme");
    ASSERT_EQ(sums.size(), 1);
    EXPECT_EQ(sums[0].second.ToJsonText(),
              R"({"input_tokens":15000,"output_tokens":0,"requests":5000,"cost":500.00})");
    EXPECT_EQ(spending.Sum(now - day, "tenant", "").empty(), days == 402);
  }
  EXPECT_EQ(Count("SELECT max(span) FROM spending"), 0);
}

TEST_F(SpendingStoreTest, TheSumsOfARunAreDeletedWithIt) {
  store_->AddRun({.id = "run", .chat = "chat", .request = "-"});
  const Payer payer{{"run", "deleted"}, "box"};
  store_->AppendEvents("run", 0, {EventRecord::Of(R"({"type":"model.used","usage":{}})")}, "",
                       &payer);
  EXPECT_EQ(store_->spending().OfRun("run").own.unpriced_requests, 1);
  store_->DeleteRun("run");
  EXPECT_EQ(Count("SELECT count(*) FROM run_spending"), 0);
  EXPECT_EQ(Count("SELECT sum(requests) FROM spending"), 1);
}

}  // namespace
}  // namespace splox
