#include "base/thread_pool.h"

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/errors.h"

namespace splox {

// The pool and its threads share this, since nobody waits for a thread to end.
struct ThreadPool::State : std::enable_shared_from_this<State> {
  // Behind a pointer, since std::thread holds nothing whose destructor may throw.
  using Job = std::unique_ptr<kj::Function<void()>>;

  struct IdleThread {
    std::condition_variable woken;
    Job job;
  };

  State(size_t most_threads, std::chrono::milliseconds idle_time)
      : most_threads(most_threads), idle_time(idle_time) {}

  // Starts the thread with signals blocked. A thread inherits its mask, and must not take a signal
  // that an event loop later waits for.
  void StartThread(Job first) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    KJ_DEFER(pthread_sigmask(SIG_SETMASK, &before, nullptr));
    std::thread(&State::Work, shared_from_this(), std::move(first)).detach();
  }

  void Work(Job job) {
    for (; job; job = AwaitJob()) {
      (*job)();
      // Frees the job's data now, since that may take long and must not wait for the next job.
      job.reset();
    }
  }

  // Null if the thread is to end.
  Job AwaitJob() {
    std::unique_lock lock(mutex);
    if (!waiting.empty()) {
      Job first = std::move(waiting.front());
      waiting.pop_front();
      return first;
    }
    IdleThread self;
    idle.push_back(&self);
    if (!self.woken.wait_for(lock, idle_time, [&self] { return self.job != nullptr; })) {
      std::erase(idle, &self);
      --threads;
    }
    return std::move(self.job);
  }

  const size_t most_threads;
  const std::chrono::milliseconds idle_time;
  std::mutex mutex;
  size_t threads = 0;
  std::vector<IdleThread*> idle;
  std::deque<Job> waiting;
};

ThreadPool::ThreadPool(size_t most_threads, std::chrono::milliseconds idle_time)
    : state_(std::make_shared<State>(most_threads, idle_time)) {}

void ThreadPool::Run(kj::Function<void()> job) {
  auto owned = std::make_unique<kj::Function<void()>>(kj::mv(job));
  const std::lock_guard lock(state_->mutex);
  if (!state_->idle.empty()) {
    // Picks the thread that worked last, so that a trickle of jobs does not keep every thread
    // alive.
    State::IdleThread& thread = *state_->idle.back();
    state_->idle.pop_back();
    thread.job = std::move(owned);
    thread.woken.notify_one();
  } else if (state_->threads < state_->most_threads) {
    state_->StartThread(std::move(owned));
    ++state_->threads;
  } else {
    state_->waiting.push_back(std::move(owned));
  }
}

size_t ThreadPool::threads() const {
  const std::lock_guard lock(state_->mutex);
  return state_->threads;
}

size_t ThreadPool::idle_threads() const {
  const std::lock_guard lock(state_->mutex);
  return state_->idle.size();
}

void OnThrowawayThread(kj::FunctionParam<void()> work) {
  // Only the message leaves the thread, because KJ aborts if another thread destroys one of its
  // exceptions.
  std::optional<std::string> failure;
  std::thread([&] {
    try {
      work();
    } catch (...) {
      failure = CurrentFailure();
    }
  }).join();
  if (failure) Fail(*failure);
}

}  // namespace splox
