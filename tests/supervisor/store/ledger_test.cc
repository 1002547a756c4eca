#include "supervisor/store/ledger.h"

#include "base/json_text.h"
#include "tests/supervisor/store/temporary_store.h"

namespace splox {
namespace {

using EntryNumbers = std::vector<int64_t>;

class NumberCollector final : public rpc::EventSink::Server {
 public:
  explicit NumberCollector(EntryNumbers& numbers) : numbers_(numbers) {}

 protected:
  kj::Promise<void> event(EventContext context) override {
    numbers_.push_back(
        std::stoll(std::string(MemberText(context.getParams().getJson().cStr(), "seq"))));
    return kj::READY_NOW;
  }

 private:
  EntryNumbers& numbers_;
};

class LedgerTest : public TemporaryStore {
 protected:
  void Add(const std::string& sandbox, int count = 1) {
    for (int i = 0; i < count; ++i) log_->Add(sandbox, R"({"action":"exec"})");
    Wait(loop_.After(0));
    log_->Flush();
  }

  EntryNumbers Follow(Ledger::Query query = {}) {
    EntryNumbers numbers;
    Wait(log_->Follow(std::move(query), kj::heap<NumberCollector>(numbers)).Promise());
    return numbers;
  }

  const std::unique_ptr<AuditLog> log_ = std::make_unique<AuditLog>(loop_, database());
};

TEST_F(LedgerTest, ATenantSeesItsOwnEntriesAndThoseAboutNoSandbox) {
  for (const char* sandbox : {"dev", "dev@ann", "", "dev@bob"}) Add(sandbox);
  EXPECT_EQ(Follow(), (EntryNumbers{1, 2, 3, 4}));
  EXPECT_EQ(Follow({.tenant = "ann"}), (EntryNumbers{2, 3}));
  EXPECT_EQ(Follow({.sandbox = "dev"}), EntryNumbers{1});
}

TEST_F(LedgerTest, ATenantsEntriesPushOutOnlyItsOwn) {
  Add("dev");
  Add("dev@bob", 2);
  Add("dev@ann", 1000);
  log_->AddFor("ann", "", R"({"action":"shutdown"})");
  log_->Flush();
  Wait(log_->KeepNewestOfEachTenant(2).Promise());
  EXPECT_EQ(Follow(), (EntryNumbers{1, 2, 3, 1003, 1004}));
  EXPECT_EQ(Follow({.from = -3}), (EntryNumbers{3, 1003, 1004}));
}

TEST_F(LedgerTest, AFollowerStepsOverAGapOfAnySize) {
  constexpr int64_t kFar = 1'000'000'000'000;
  Add("dev", 2);
  database().Run("UPDATE audit SET seq = ? WHERE seq = 2", {kFar});
  AuditLog reopened(loop_, database());
  EntryNumbers numbers;
  Wait(reopened.Follow({.from = -2}, kj::heap<NumberCollector>(numbers)).Promise());
  EXPECT_EQ(numbers, (EntryNumbers{1, kFar}));
}

TEST_F(LedgerTest, TheLastEntryOutlivesItsAgeSoThatNoNumberIsUsedTwice) {
  Add("dev", 600);
  Wait(log_->DeleteOlderThan(1).Promise());
  EXPECT_EQ(Count("SELECT count(*) FROM audit"), 600);
  Wait(log_->DeleteOlderThan(INT64_MAX).Promise());
  EXPECT_EQ(Follow(), EntryNumbers{600});
  EXPECT_EQ(AuditLog(loop_, database()).Next(), 601);
}

}  // namespace
}  // namespace splox
