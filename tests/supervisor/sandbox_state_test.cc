#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <kj/exception.h>

#include <map>
#include <vector>

#include "supervisor/sandboxes/state.h"

namespace splox {
namespace {

using Phase = SandboxState::Phase;
using Event = SandboxState::Event;
using enum SandboxState::Phase;
using enum SandboxState::Event;

SandboxState StateAfter(const std::vector<Event>& events) {
  SandboxState state;
  for (const Event event : events) state.Apply(event);
  return state;
}

SandboxState StateIn(Phase phase) {
  const std::map<Phase, std::vector<Event>> ways{{kStopped, {}},
                                                 {kStarting, {kBeginStart}},
                                                 {kRunning, {kAttach}},
                                                 {kPaused, {kAttach, kPause}},
                                                 {kPausedForSpace, {kAttach, kPauseForSpace}},
                                                 {kStopping, {kAttach, kBeginStop}}};
  return StateAfter(ways.at(phase));
}

// The phases in which `event` is accepted. It must leave every other phase as it was.
std::vector<Phase> PhasesThatAccept(Event event) {
  std::vector<Phase> accepting;
  for (const Phase phase : {kStopped, kStarting, kRunning, kPaused, kPausedForSpace, kStopping}) {
    SandboxState state = StateIn(phase);
    try {
      state.Apply(event);
      accepting.push_back(phase);
    } catch (const kj::Exception&) {
      EXPECT_EQ(state.phase(), phase);
    }
  }
  return accepting;
}

kj::Exception RefusalIn(const SandboxState& state) {
  try {
    state.RefuseAsNotRunning("box");
  } catch (const kj::Exception& refusal) {
    return refusal;
  }
}

TEST(SandboxStateTest, ClientsSeeEachStepFromAStartToAStop) {
  using Reported = rpc::SandboxInfo::State;
  SandboxState state;
  EXPECT_EQ(state.reported(), Reported::STOPPED);
  const std::vector<std::pair<Event, Reported>> steps{
      {kBeginStart, Reported::STARTING},  {kAttach, Reported::RUNNING},
      {kPause, Reported::PAUSED},         {kResume, Reported::RUNNING},
      {kPauseForSpace, Reported::PAUSED}, {kResume, Reported::RUNNING},
      {kBeginStop, Reported::STOPPING},   {kFinishStop, Reported::STOPPED}};
  for (const auto& [event, reported] : steps) {
    state.Apply(event);
    EXPECT_EQ(state.reported(), reported);
    EXPECT_EQ(state.has_processes(), reported == Reported::RUNNING || reported == Reported::PAUSED);
  }
}

TEST(SandboxStateTest, AnEventOutOfPlaceIsRefusedAndChangesNothing) {
  using testing::ElementsAre;
  EXPECT_THAT(PhasesThatAccept(kBeginStart), ElementsAre(kStopped, kStopping));
  EXPECT_THAT(PhasesThatAccept(kEndWithoutJail), ElementsAre(kStarting));
  EXPECT_THAT(PhasesThatAccept(kAttach), ElementsAre(kStopped, kStarting));
  EXPECT_THAT(PhasesThatAccept(kPause), ElementsAre(kRunning, kPausedForSpace));
  EXPECT_THAT(PhasesThatAccept(kPauseForSpace), ElementsAre(kRunning));
  EXPECT_THAT(PhasesThatAccept(kResume), ElementsAre(kPaused, kPausedForSpace));
  EXPECT_THAT(PhasesThatAccept(kBeginStop), ElementsAre(kRunning, kPaused, kPausedForSpace));
  EXPECT_THAT(PhasesThatAccept(kFinishStop), ElementsAre(kStopping));
}

TEST(SandboxStateTest, ASandboxStartsAgainAfterAFailedStartOrStop) {
  EXPECT_TRUE(StateAfter({kBeginStart, kEndWithoutJail, kBeginStart, kAttach}).is_running());
  EXPECT_TRUE(StateAfter({kAttach, kBeginStop, kBeginStart, kAttach}).is_running());
}

TEST(SandboxStateTest, AClientsPauseOrAStopEndsTheWaitForSpace) {
  EXPECT_TRUE(StateIn(kPausedForSpace).waits_for_space());
  EXPECT_EQ(StateAfter({kAttach, kPauseForSpace, kPause}).phase(), kPaused);
  EXPECT_EQ(StateAfter({kAttach, kPauseForSpace, kBeginStop}).phase(), kStopping);
}

TEST(SandboxStateTest, ASandboxTakesRoomFromItsAdmissionUntilItHasStopped) {
  EXPECT_TRUE(StateAfter({}).takes_room());
  EXPECT_TRUE(StateAfter({kBeginStart, kEndWithoutJail}).takes_room());  // Only its disk is made.
  EXPECT_TRUE(StateAfter({kAttach, kBeginStop}).takes_room());
  EXPECT_FALSE(StateAfter({kAttach, kBeginStop, kFinishStop}).takes_room());
}

TEST(SandboxStateTest, ASandboxThatNeverStartedGivesItsRoomBack) {
  SandboxState removed, failed;
  removed.set_removed(true);
  EXPECT_FALSE(removed.takes_room());
  EXPECT_TRUE(failed.EndBeingNew());
  EXPECT_FALSE(failed.EndBeingNew());
  EXPECT_FALSE(failed.takes_room());
}

TEST(SandboxStateTest, ASandboxStaysAsleepUntilAStartSucceeds) {
  SandboxState state = StateIn(kRunning);
  state.set_asleep(true);
  for (const Event event : {kBeginStop, kFinishStop, kBeginStart, kEndWithoutJail, kBeginStart}) {
    state.Apply(event);
    EXPECT_TRUE(state.asleep());
  }
  state.Apply(kAttach);
  EXPECT_FALSE(state.asleep());
}

TEST(SandboxStateTest, ARefusalSaysWhatToDo) {
  using testing::HasSubstr;
  EXPECT_THAT(RefusalIn(StateIn(kStopped)).getDescription().cStr(), HasSubstr("start box"));
  EXPECT_THAT(RefusalIn(StateIn(kPaused)).getDescription().cStr(), HasSubstr("resume box"));
  SandboxState state = StateIn(kPausedForSpace);
  EXPECT_EQ(RefusalIn(state).getType(), kj::Exception::Type::OVERLOADED);
  state.set_removed(true);
  EXPECT_THAT(RefusalIn(state).getDescription().cStr(), HasSubstr("has been removed"));
}

}  // namespace
}  // namespace splox
