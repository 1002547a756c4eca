#include "supervisor/store/store.h"

#include "tests/supervisor/store/temporary_store.h"

namespace splox {
namespace {

using Texts = std::vector<std::string>;

class StoreTest : public TemporaryStore {
 protected:
  void AddSandbox(const std::string& id, const std::string& name, bool whole = true) {
    store_->AddSandbox({id, name, "spec", 1, whole, "running", id});
  }

  // Adds a finished run whose one message is its id.
  void AddRun(const std::string& id, const std::string& chat, const std::string& follows,
              const std::string& sandbox = "dev") {
    store_->AddRun({id, chat, sandbox + "-id", sandbox, "-", "", follows});
    store_->AppendEvents(id, 0, {{"log", "{}"}, {"message", Message(id)}}, "completed");
  }

  static std::string Message(const std::string& text) { return R"({"text":")" + text + R"("})"; }

  Texts Ids(const RunFilter& filter) {
    Texts ids;
    for (const RunRecord& run : store_->Runs(filter)) ids.push_back(run.id);
    return ids;
  }
};

TEST_F(StoreTest, ASandboxComesBackWithItsChangesAndItsBinarySpec) {
  const std::string spec("a\0\xff", 3);
  AddSandbox("id", "dev");
  store_->ChangeSandbox("id", spec);
  store_->WantSandbox("id", "paused");
  store_->ChangeDisk("id", "restored");
  Reopen();
  const SandboxRecord found = store_->Sandboxes().at(0);
  EXPECT_EQ((Texts{found.name, found.spec, found.wanted, found.disk}),
            (Texts{"dev", spec, "paused", "restored"}));
}

TEST_F(StoreTest, OnlyAWholeSandboxHoldsItsName) {
  AddSandbox("first", "dev");
  EXPECT_TRUE(FailsWith("UNIQUE", [&] { AddSandbox("second", "dev"); }));
  store_->AbandonSandbox("first");
  AddSandbox("second", "dev");
  EXPECT_EQ(store_->Sandboxes().size(), 2U);
}

TEST_F(StoreTest, RunsFollowARenamedSandboxAndOutliveItButCheckpointsDoNot) {
  AddSandbox("dev-id", "dev");
  AddRun("a", "chat", "");
  store_->checkpoints().Add({"disk", "dev-id"});
  store_->RenameSandbox("dev-id", "new");
  store_->DeleteSandbox("dev-id");
  EXPECT_EQ(Ids({.sandbox_name = "new"}), Texts{"a"});
  EXPECT_FALSE(store_->checkpoints().Find("disk"));
}

TEST_F(StoreTest, AnAutomaticLabelIsNeverUsedTwice) {
  AddSandbox("id", "dev");
  CheckpointStore& checkpoints = store_->checkpoints();
  EXPECT_EQ(checkpoints.Add({"a", "id"}).label, "auto-1");
  checkpoints.Delete("a");
  EXPECT_EQ(checkpoints.Add({"b", "id"}).label, "auto-2");
  checkpoints.Adopt({"c", "id", "auto-7"});
  EXPECT_EQ(checkpoints.Add({"d", "id"}).label, "auto-8");
}

TEST_F(StoreTest, RunsAreFilteredAndListedNewestFirst) {
  AddRun("a", "chat", "");
  AddRun("b", "chat", "a");
  AddRun("c", "chat", "", "dev@ann");
  store_->ReopenRun("b");
  EXPECT_EQ(Ids({.limit = 2}), (Texts{"c", "b"}));
  EXPECT_EQ(Ids({.status = "running"}), Texts{"b"});
  EXPECT_EQ(Ids({.tenant = ""}), (Texts{"b", "a"}));
  EXPECT_EQ(Ids({.id = "a", .tenant = "ann"}), Texts{});
}

TEST_F(StoreTest, AChatIsThePathFromItsLastRunToTheRoot) {
  AddRun("root", "chat", "");
  AddRun("undone", "chat", "root");
  AddRun("rewound", "chat", "root");
  AddRun("forked", "fork", "undone", "other");
  AddRun("tenants", "chat", "", "dev@ann");
  EXPECT_EQ(store_->ChatMessages("chat", ""), (Texts{Message("root"), Message("rewound")}));
  EXPECT_EQ(store_->ChatMessages("fork", ""),
            (Texts{Message("root"), Message("undone"), Message("forked")}));
  EXPECT_EQ(store_->ChatMessages("chat", "ann"), Texts{Message("tenants")});
  EXPECT_EQ(store_->RunsOfChatsIn("other-id"), (Texts{"root", "undone", "forked"}));
}

TEST_F(StoreTest, EventsAndTheStatusAreAppendedTogetherOrNotAtAll) {
  store_->AddRun({.id = "a", .request = "-"});
  store_->AppendEvents("a", 1, {{"log", "1"}});
  const std::vector<EventRecord> overlapping{{"log", "0"}, {"log", "again"}};
  EXPECT_TRUE(FailsWith("UNIQUE", [&] { store_->AppendEvents("a", 0, overlapping, "failed"); }));
  EXPECT_EQ(Ids({.status = "running"}), Texts{"a"});
  store_->AppendEvents("a", 2, {{"log", "2"}, {"end", "3"}}, "completed");
  EXPECT_EQ(store_->Events("a", 0, 3), (Texts{"1", "2"}));
  EXPECT_EQ(store_->EventCount("a"), 4U);
  EXPECT_EQ(store_->LastEvent("a", "log"), "2");
  EXPECT_EQ(Ids({.status = "completed"}), Texts{"a"});
}

}  // namespace
}  // namespace splox
