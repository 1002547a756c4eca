// Runs a command or a tool call in a sandbox's worker, and describes how it ended.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jail/host/jail.h"
#include "jail/host/limit_watch.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

struct Outcome {
  enum class Kind {
    kExited,
    kSignaled,
    kTimeout,
    kOutOfMemory,
    kNotStarted,
    kAnswered,  // It was a tool call.
    kLost,      // Its worker or the whole sandbox went away.
  };
  Kind kind;
  int code;  // The exit status, as a shell would give it.
  // Why it ended, unless it exited or was signaled, and which limits it reached.
  std::string message;
  std::string out;
  std::string err;
  uint64_t omitted_bytes = 0;
  bool closes_output = false;  // As in Ended.
  ToolAnswer answer;
};

using OutputHandler = std::function<void(const OutputReport&)>;

// One command or tool call in a sandbox. Destroying it while the command runs kills the command and
// all its descendants.
class Command {
 public:
  Command(Jail& jail, Exec exec, std::vector<Fd> attached = {});
  Command(Jail& jail, ToolCall call, std::vector<Fd> attached = {});
  ~Command() noexcept;

  // Call it only once. A timeout of zero means no limit.
  Task<Outcome> Wait(double timeout_seconds);

  // The outcome's message, for a caller that has read the command's standard error itself.
  std::string MessageGiven(std::string_view errors);

  // Is called during Wait with the pid of an Exec that has `reports_pid`.
  std::function<void(int)> on_started;

  // Is called during Wait with each report of a request that has `reports_output`. The reports come
  // from the sandbox, but their size and their rate are bounded.
  OutputHandler on_output;

  // If this is set, the command is not killed at Wait's timeout. Instead, this function's result is
  // sent to the worker as `keep_as_job`, and the outcome is the worker's answer.
  std::function<ToolCall()> keep_as_job;

  void Signal(int number);
  void Resize(const TerminalSize& size);

 private:
  explicit Command(Jail& jail);

  void AddCounts(ToolCall& call) const;
  Task<void> EnforceDeadline(double seconds);
  kj::Promise<void> PaceReports();
  Outcome Interpret(WorkerReply& reply, double timeout_seconds);
  Outcome ExplainMissingReply(double timeout_seconds);
  Outcome InterpretAnswer(ToolAnswer answer);
  void MarkIfOomKilled(Outcome& outcome);
  Outcome WithLimits(Outcome outcome, std::string_view errors);

  kj::Own<Jail> jail_;
  LimitWatch limits_;
  std::unique_ptr<FrameStream> worker_;
  Symptoms symptoms_;
  std::string cause_;  // The outcome's message without the limits.
  double next_report_at_ = 0;
  bool out_of_memory_ = false;
  bool worker_is_idle_ = false;
  bool timed_out_ = false;
};

}  // namespace splox::jail
