// Threads for work that blocks or takes long.
#pragma once

#include <kj/function.h>

#include <chrono>
#include <cstddef>
#include <memory>

namespace splox {

// Starts threads as jobs need them, up to a bound. A thread takes further jobs, and ends once it
// has been idle for a while. Jobs that find no thread start in the order of their arrival, so a job
// may wait for an earlier one of the same pool, and must never wait for a later one.
//
// The threads take no signal that is sent to the process. PR_SET_PDEATHSIG fires when the thread
// that forked ends, so a job that starts a process which uses it must wait for that process.
class ThreadPool {
 public:
  explicit ThreadPool(size_t most_threads,
                      std::chrono::milliseconds idle_time = std::chrono::seconds(10));
  ThreadPool(const ThreadPool&) = delete;

  // The job must not throw. It runs and is destroyed on a thread, even if the pool is destroyed
  // first. If a thread is needed and the system refuses it, this throws and drops the job.
  void Run(kj::Function<void()> job);

  // How many threads the pool has, and how many of those have no job.
  size_t threads() const;
  size_t idle_threads() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Runs `work` on a new thread, waits for the thread to end, and fails if `work` did. Use it for a
// job that changes its thread's namespaces, ids or priority, which the next job must not inherit.
void OnThrowawayThread(kj::FunctionParam<void()> work);

}  // namespace splox
