#include "supervisor/runs/admission.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/supervisor/runs/runs_fixture.h"

namespace splox {
namespace {

using AdmissionTest = RunsFixture;

TEST_F(AdmissionTest, DrainingCanBeUndoneButShuttingDownCannot) {
  Admission admission(node_events_);
  const auto refusal = [&] { return RefusalOf([&] { admission.RequireOpen(); }); };
  admission.SetDraining(true);
  EXPECT_THAT(refusal(), testing::HasSubstr("the node is draining"));
  admission.SetDraining(false);
  EXPECT_EQ(refusal(), "");
  admission.BeginClosing();
  admission.SetDraining(false);
  EXPECT_THAT(refusal(), testing::HasSubstr("the node is shutting down"));
}

TEST_F(AdmissionTest, OnlyAChangeOfDrainingIsAnEvent) {
  Admission admission(node_events_);
  const int64_t before = node_events_.Next();
  for (const bool draining : {false, true, true, false}) admission.SetDraining(draining);
  EXPECT_EQ(node_events_.Next() - before, 2);
}

TEST_F(AdmissionTest, ARunFromCodeQueuesOnceTheSlotsOfItsDepthAreTaken) {
  auto has_room = [] { return true; };
  for (const auto& [depth, slots] : {std::pair{0U, 32}, {1U, 32}, {2U, 16}}) {
    EXPECT_FALSE(MustQueueRunFromCode(depth, slots - 1, has_room)) << depth;
    EXPECT_TRUE(MustQueueRunFromCode(depth, slots, has_room)) << depth;
  }
}

TEST_F(AdmissionTest, ARunQueuesForCapacityOnlyIfItsOwnSandboxWillMakeRoom) {
  auto is_full = [] { return false; };
  EXPECT_TRUE(MustQueueRunFromCode(0, 1, is_full));
  EXPECT_FALSE(MustQueueRunFromCode(0, 0, is_full));
  EXPECT_FALSE(MustQueueRunFromCode(1, 1, is_full));
}

}  // namespace
}  // namespace splox
