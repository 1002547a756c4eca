#include "base/thread_pool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>
#include <set>
#include <thread>

#include "base/errors.h"
#include "base/event_loop.h"

namespace splox {
namespace {

constexpr std::chrono::hours kNeverIdle(1);

template <typename Condition>
void AwaitCondition(Condition holds) {
  while (!holds()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// Holds the jobs that pass it until the test opens it.
class Turnstile {
 public:
  void Open() { open_.set_value(); }
  auto Job() const {
    return [opened = opened_] { opened.wait(); };
  }

 private:
  std::promise<void> open_;
  std::shared_future<void> opened_ = open_.get_future();
};

template <typename Work>
auto RunAndWait(ThreadPool& pool, Work work) {
  std::packaged_task<decltype(work())()> task(work);
  auto result = task.get_future();
  pool.Run([task = std::move(task)]() mutable { task(); });
  return result.get();
}

TEST(ThreadPoolTest, StartsAThreadForEachWaitingJobUpToItsBound) {
  ThreadPool pool(3, kNeverIdle);
  EXPECT_EQ(pool.threads(), 0);
  Turnstile turnstile;
  std::atomic<int> started = 0;
  for (int job = 0; job < 10; ++job) {
    pool.Run([&started, pass = turnstile.Job()] {
      ++started;
      pass();
    });
  }
  AwaitCondition([&] { return started >= 3; });
  EXPECT_EQ(pool.threads(), 3);
  EXPECT_EQ(started, 3);
  turnstile.Open();
  AwaitCondition([&] { return pool.idle_threads() == 3; });
  EXPECT_EQ(started, 10);
}

TEST(ThreadPoolTest, JobsThatFindNoThreadStartInTheOrderOfTheirArrival) {
  ThreadPool pool(1, kNeverIdle);
  Turnstile turnstile;
  pool.Run(turnstile.Job());
  std::vector<int> order;
  for (int job = 0; job < 4; ++job) pool.Run([&order, job] { order.push_back(job); });
  turnstile.Open();
  RunAndWait(pool, [] {});
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 3));
}

TEST(ThreadPoolTest, ATrickleOfJobsKeepsToOneOfTheIdleThreads) {
  ThreadPool pool(8, kNeverIdle);
  Turnstile turnstile;
  for (int job = 0; job < 4; ++job) pool.Run(turnstile.Job());
  turnstile.Open();
  std::set<pid_t> used;
  for (int job = 0; job < 10; ++job) {
    AwaitCondition([&] { return pool.idle_threads() == 4; });
    used.insert(RunAndWait(pool, gettid));
  }
  EXPECT_EQ(used.size(), 1);
  EXPECT_EQ(pool.threads(), 4);
}

TEST(ThreadPoolTest, AnIdleThreadEndsAndTheNextJobGetsANewOne) {
  ThreadPool pool(1, std::chrono::milliseconds(1));
  const pid_t first = RunAndWait(pool, gettid);
  AwaitCondition([&] { return tgkill(getpid(), first, 0) < 0; });
  EXPECT_EQ(pool.threads(), 0);
  EXPECT_NE(RunAndWait(pool, gettid), first);
}

TEST(ThreadPoolTest, NoJobIsLostToAThreadThatIsJustEnding) {
  ThreadPool pool(2, std::chrono::milliseconds(0));
  for (int job = 0; job < 500; ++job) ASSERT_EQ(RunAndWait(pool, [job] { return job; }), job);
}

TEST(ThreadPoolTest, AJobIsDestroyedBeforeItsThreadGoesIdle) {
  ThreadPool pool(1, kNeverIdle);
  const auto owned = std::make_shared<int>();
  pool.Run([owned] {});
  AwaitCondition([&] { return pool.idle_threads() == 1; });
  EXPECT_EQ(owned.use_count(), 1);
}

TEST(ThreadPoolTest, WaitingJobsRunAfterThePoolIsDestroyed) {
  Turnstile turnstile;
  std::promise<bool> ran;
  auto result = ran.get_future();
  {
    ThreadPool pool(1);
    pool.Run(turnstile.Job());
    pool.Run([ran = std::move(ran)]() mutable { ran.set_value(true); });
  }
  turnstile.Open();
  EXPECT_TRUE(result.get());
}

TEST(ThreadPoolTest, OnlyItsOwnThreadsBlockSignals) {
  const auto blocks_sigterm = [] {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return sigismember(&blocked, SIGTERM) == 1;
  };
  ThreadPool pool(1);
  const bool did_block = blocks_sigterm();
  EXPECT_TRUE(RunAndWait(pool, blocks_sigterm));
  EXPECT_EQ(blocks_sigterm(), did_block);
}

TEST(ThreadPoolTest, WhatAThrowawayThreadChangesDoesNotReachTheNextJob) {
  const auto slack = [] { return prctl(PR_GET_TIMERSLACK); };  // Each thread has its own.
  ThreadPool pool(1, kNeverIdle);
  const int before = RunAndWait(pool, slack);
  int changed = 0;
  RunAndWait(pool, [&] {
    OnThrowawayThread([&] {
      prctl(PR_SET_TIMERSLACK, before + 1);
      changed = slack();
    });
  });
  EXPECT_EQ(changed, before + 1);
  EXPECT_EQ(RunAndWait(pool, slack), before);
}

TEST(ThreadPoolTest, AFailureOnAThrowawayThreadReachesTheCaller) {
  std::string failure;
  try {
    OnThrowawayThread([] { Fail("no such link"); });
  } catch (...) {
    failure = CurrentFailure();
  }
  EXPECT_EQ(failure, "no such link");
}

TEST(WorkKindTest, AFlushAndAParseDoNotWaitForStuckDiskOrRemoteWork) {
  EventLoop loop([](kj::StringPtr failure) { ADD_FAILURE() << failure.cStr(); });
  kj::WaitScope& scope = loop.io().waitScope;
  Turnstile turnstile;
  kj::Vector<kj::Promise<void>> stuck;
  for (int job = 0; job < 300; ++job) {  // More than either pool has threads.
    stuck.add(loop.OnThread(turnstile.Job()));
    stuck.add(loop.OnThread(turnstile.Job(), WorkKind::kRemote));
  }
  EXPECT_EQ(loop.ComputeOnThread<int>([] { return 1; }, WorkKind::kDatabase).wait(scope), 1);
  EXPECT_EQ(loop.ComputeBySize<int>(kMostBytesParsedOnLoop + 1, [] { return 2; }).wait(scope), 2);
  turnstile.Open();
  kj::joinPromises(stuck.releaseAsArray()).wait(scope);
}

}  // namespace
}  // namespace splox
