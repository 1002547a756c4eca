#include "supervisor/runs/event_log.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/json_text.h"
#include "rpc/run_event.h"
#include "tests/supervisor/runs/runs_fixture.h"

namespace splox {
namespace {

using testing::ElementsAre;

class EventLogTest : public RunsFixture {
 protected:
  class Collector final : public rpc::EventSink::Server {
   public:
    explicit Collector(std::vector<std::string>& events) : events_(events) {}

   private:
    kj::Promise<void> event(EventContext context) override {
      events_.emplace_back(context.getParams().getJson().cStr());
      return kj::READY_NOW;
    }

    std::vector<std::string>& events_;
  };

  EventLogTest() { store_.AddRun({.id = "run", .chat = "chat", .request = "-"}); }

  EventLog Open() { return {store_, node_events_, secrets_, "run", "chat", "box"}; }
  std::vector<std::string> Stored() { return store_.Events("run", 0, INT64_MAX); }

  kj::Promise<void> Follow(EventLog& log, uint64_t from, bool waits) {
    return log.Follow(from, kj::heap<Collector>(received_), waits)
        .Promise()
        .eagerlyEvaluate(nullptr);
  }

  static std::string Said(const std::string& text, rpc::EventType type = rpc::EventType::kLog) {
    return rpc::EncodeEvent(type, {{"text", EncodeJsonString(text)}});
  }

  // Shortens each event to "SEQ:TEXT". An event that is not stored has no SEQ.
  static std::vector<std::string> Outline(const std::vector<std::string>& events) {
    std::vector<std::string> outline;
    outline.reserve(events.size());
    for (const std::string& event : events) {
      outline.push_back(
          std::string(MemberText(event, "seq")).append(":").append(MemberWord(event, "text")));
    }
    return outline;
  }

  Secrets secrets_{{}};
  std::vector<std::string> received_;
};

TEST_F(EventLogTest, NumbersGoOnFromWhatTheStoreHas) {
  Open().Append({Said("a"), Said("b")});
  Open().Append({Said("c")});
  EXPECT_THAT(Outline(Stored()), ElementsAre("0:a", "1:b", "2:c"));
}

TEST_F(EventLogTest, AnEventKeepsItsKeyOrderAndEveryDigit) {
  Open().Append({R"({"z":123456789012345678901234567890,"type":"later.kind","a":1.10})"});
  EXPECT_THAT(
      Stored(),
      ElementsAre(testing::StartsWith(
          R"({"z":123456789012345678901234567890,"type":"later.kind","a":1.10,"run":"run","seq":0,"time":)")));
}

TEST_F(EventLogTest, ABatchWithAnUntypedEventIsRefusedAndUsesNoNumber) {
  EventLog log = Open();
  EXPECT_EQ(RefusalOf([&] { log.Append({Said("a"), "{}"}); }), "an event has no type");
  log.Append({Said("b")});
  EXPECT_THAT(Outline(Stored()), ElementsAre("0:b"));
}

TEST_F(EventLogTest, AHeldEventIsStoredAheadOfTheNext) {
  EventLog log = Open();
  log.AppendWithNext(Said("held"));
  EXPECT_TRUE(Stored().empty());
  log.Append({Said("next")});
  EXPECT_THAT(Outline(Stored()), ElementsAre("0:held", "1:next"));
}

TEST_F(EventLogTest, AFollowerGetsDeltasInTheirPlaceUntilTheRunEnds) {
  EventLog log = Open();
  log.Append({Said("a")});
  auto following = Follow(log, 0, true);
  Settle();
  log.Append({Said("b")});
  log.Show(Said("delta", rpc::EventType::kTextDelta));
  log.Append({Said("c")});
  EXPECT_FALSE(IsReady(following));
  log.Finish("completed", "end", "");
  following.wait(loop_.io().waitScope);
  EXPECT_THAT(Outline(received_), ElementsAre("0:a", "1:b", ":delta", "2:c", "3:end"));
  EXPECT_THAT(Outline(Stored()), ElementsAre("0:a", "1:b", "2:c", "3:end"));
}

TEST_F(EventLogTest, AFollowerThatDoesNotWaitGetsTheStoredEventsFromItsPosition) {
  EventLog log = Open();
  log.Append(std::vector<std::string>(40, Said("a")));
  Follow(log, 3, false).wait(loop_.io().waitScope);
  EXPECT_EQ(received_, store_.Events("run", 3, 40));
  EXPECT_EQ(received_.size(), 37);
}

TEST_F(EventLogTest, ASecretIsNeitherStoredNorShown) {
  secrets_.Learn("KEY", "s3cr3t-Value-91");
  EventLog log = Open();
  auto following = Follow(log, 0, true);
  Settle();
  log.Show(Said("s3cr3t-Value-91", rpc::EventType::kTextDelta));
  log.Finish("completed", "s3cr3t-Value-91", "");
  following.wait(loop_.io().waitScope);
  EXPECT_THAT(Outline(received_), ElementsAre(":[secret KEY]", "0:[secret KEY]"));
}

TEST_F(EventLogTest, TheFirstEndingStandsAndSetsTheRunsStatus) {
  EventLog log = Open();
  EXPECT_EQ(store_.Runs({.id = "run"}).at(0).status, "running");
  log.Finish("failed", "", "no match", "schema");
  log.Finish("cancelled", "", "");
  EXPECT_EQ(RefusalOf([&] { log.Append({Said("late")}); }), "run run has ended");
  EXPECT_EQ(store_.Runs({.id = "run"}).at(0).status, "failed");
  EXPECT_THAT(
      Stored(),
      ElementsAre(testing::StartsWith(
          R"({"type":"run.finished","chat":"chat","status":"failed","text":"","iterations":0,)"
          R"("usage":{"input_tokens":0,"output_tokens":0,"requests":0,"cost":0.00},)"
          R"("total_usage":{"input_tokens":0,"output_tokens":0,"requests":0,"cost":0.00},)"
          R"("error":{"message":"no match","kind":"schema"},)")));
}

TEST_F(EventLogTest, TotalsCoverTheEventsFromBeforeARestart) {
  const std::string reply = R"({"type":"message","role":"assistant","usage":{"input_tokens":2}})";
  Open().Append({reply, R"({"type":"log","usage":{"input_tokens":100}})"});
  EventLog log = Open();
  log.Append({reply, R"({"type":"model.used","usage":{"output_tokens":5}})"});
  log.Finish("completed", "", "");
  const std::string finished = Stored().back();
  EXPECT_EQ(MemberText(finished, "iterations"), "2");
  EXPECT_EQ(MemberText(finished, "usage"),
            R"({"input_tokens":4,"output_tokens":5,"requests":3,"unpriced_requests":3})");
}

TEST_F(EventLogTest, WhenCopiedWaitsOnlyForTheEventsThatExistedThen) {
  EventLog log = Open();
  log.NoteCopied(0);
  log.Append({Said("a"), Said("b")});
  auto copied = log.WhenCopied();
  log.Append({Said("c")});
  log.NoteCopied(1);
  EXPECT_FALSE(IsReady(copied));
  log.NoteCopied(2);
  EXPECT_TRUE(IsReady(copied));
  EXPECT_FALSE(log.is_copied());
}

}  // namespace
}  // namespace splox
