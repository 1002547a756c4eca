#include "jail/host/command.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/output_pace.h"
#include "jail/protocol/refusals.h"
#include "jail/protocol/symptoms.h"

namespace splox::jail {
namespace {

using Kind = Outcome::Kind;

constexpr int kLostCode = 125;
constexpr int kSignalBase = 128;
constexpr double kKillGraceSeconds = 30;
constexpr double kBecomeJobSeconds = 120;

std::string TimeoutMessage(double seconds) {
  return kj::str("the command was killed at its time limit of ", seconds, " s").cStr();
}

bool HasAllowedSize(const OutputReport& report) {
  return std::max(report.out().text().size(), report.err().text().size()) <= kMostReportedBytes;
}

}  // namespace

Command::Command(Jail& jail) : jail_(kj::addRef(jail)), limits_(jail), worker_(jail.TakeWorker()) {}

Command::Command(Jail& jail, Exec exec, std::vector<Fd> attached) : Command(jail) {
  WorkerRequest request;
  *request.mutable_exec() = std::move(exec);
  worker_->Send(EncodeFrame(request), std::move(attached));
}

Command::Command(Jail& jail, ToolCall call, std::vector<Fd> attached) : Command(jail) {
  WorkerRequest request;
  *request.mutable_tool() = std::move(call);
  AddCounts(*request.mutable_tool());
  worker_->Send(EncodeFrame(request), std::move(attached));
}

void Command::AddCounts(ToolCall& call) const {
  call.set_oom_kills(limits_.earlier_oom_kills());
  call.set_refused_forks(limits_.earlier_refused_forks());
  call.set_asked_at(limits_.began_at());
}

Command::~Command() noexcept {
  if (worker_is_idle_) jail_->ReturnWorker(std::move(worker_));
}

void Command::Signal(int number) {
  WorkerRequest request;
  request.set_signal(number);
  if (!worker_is_idle_) worker_->Send(EncodeFrame(request));
}

void Command::Resize(const TerminalSize& size) {
  WorkerRequest request;
  *request.mutable_resize() = size;
  if (!worker_is_idle_) worker_->Send(EncodeFrame(request));
}

Task<Outcome> Command::Wait(double timeout_seconds) {
  kj::Promise<void> deadline = nullptr;
  if (timeout_seconds > 0)
    deadline = EnforceDeadline(timeout_seconds).Promise().eagerlyEvaluate(nullptr);
  WorkerReply reply;
  do {
    const auto frame = co_await worker_->Receive();
    if (!frame || !reply.ParseFromString(*frame)) {
      co_return WithLimits(ExplainMissingReply(timeout_seconds), "");
    }
    if (reply.has_output()) {
      if (!on_output || !HasAllowedSize(reply.output()))
        co_return WithLimits(ExplainMissingReply(timeout_seconds), "");
      on_output(reply.output());
      co_await PaceReports();
      continue;
    }
    if (!reply.has_started() || !on_started) break;
    std::exchange(on_started, nullptr)(reply.started());
  } while (true);
  worker_is_idle_ = !reply.retired();
  co_return Interpret(reply, timeout_seconds);
}

// Waits only for a worker that reports faster than it should. The slack covers the reports that
// queue up while the supervisor is busy.
kj::Promise<void> Command::PaceReports() {
  constexpr double kSlackSeconds = 1;
  const double now = SteadySeconds();
  next_report_at_ = std::max(next_report_at_, now - kSlackSeconds) +
                    std::chrono::duration<double>(kOutputGap).count();
  if (next_report_at_ <= now) return kj::READY_NOW;
  return jail_->loop().After(next_report_at_ - now);
}

Task<void> Command::EnforceDeadline(double seconds) {
  co_await jail_->AfterRunning(seconds);
  WorkerRequest request;
  if (keep_as_job) {
    *request.mutable_keep_as_job() = keep_as_job();
    AddCounts(*request.mutable_keep_as_job());
    worker_->Send(EncodeFrame(request));
    // Only a worker that is stopped, or that an older node started, takes this long to answer.
    co_await jail_->AfterRunning(kBecomeJobSeconds);
  }
  timed_out_ = true;
  request.set_kill(true);
  worker_->Send(EncodeFrame(request));
  // The sandbox's root can stop a worker, but that must not buy a command more time.
  co_await jail_->AfterRunning(kKillGraceSeconds);
  jail_->Kill();
}

Outcome Command::Interpret(WorkerReply& reply, double timeout_seconds) {
  if (reply.has_answer()) return InterpretAnswer(std::move(*reply.mutable_answer()));
  if (!reply.has_ended()) {
    const NotStarted& why = reply.not_started();
    return WithLimits({Kind::kNotStarted, why.not_found() ? 127 : 126, why.message()},
                      why.message());
  }
  Ended& ended = *reply.mutable_ended();
  const int status = ended.wait_status();
  Outcome outcome{.kind = WIFSIGNALED(status) ? Kind::kSignaled : Kind::kExited,
                  .code = ShellStatus(status),
                  .out = std::move(*ended.mutable_out()),
                  .err = std::move(*ended.mutable_err()),
                  .omitted_bytes = ended.omitted_bytes(),
                  .closes_output = ended.closes_output()};
  if (ended.killed()) {
    outcome.kind = Kind::kTimeout;
    outcome.code = kTimeoutCode;
    outcome.message = TimeoutMessage(timeout_seconds);
  } else if (outcome.code == kSignalBase + SIGKILL) {
    MarkIfOomKilled(outcome);
  }
  symptoms_ = ended.symptoms();
  symptoms_.set_failed(outcome.code != 0);
  symptoms_.set_timed_out(ended.killed());
  if (outcome.code == kSignalBase + SIGSYS) symptoms_.set_refusals(kForeignCalls);
  const std::string errors = outcome.err;
  return WithLimits(std::move(outcome), errors);
}

Outcome Command::InterpretAnswer(ToolAnswer answer) {
  Outcome outcome{.kind = Kind::kAnswered};
  if (answer.has_failure()) {
    // Only the first line is searched, because later lines may quote the user's files.
    ScanErrorOutput(answer.failure().substr(0, answer.failure().find('\n')), symptoms_);
    answer.set_failure(JoinMessages(answer.failure(), limits_.Explain(symptoms_, false)));
  } else if (answer.has_limit_evidence() || answer.has_earlier_oom_kills()) {
    const LimitEvidence& limit_evidence = answer.limit_evidence();
    limits_.Rewind(
        answer.has_limit_evidence() ? limit_evidence.oom_kills() : answer.earlier_oom_kills(),
        limit_evidence);
    if (answer.has_earlier_oom_kills()) MarkIfOomKilled(outcome);
    outcome.message =
        JoinMessages(outcome.message, limits_.Explain(limit_evidence.symptoms(), out_of_memory_));
  }
  outcome.answer = std::move(answer);
  return outcome;
}

Outcome Command::ExplainMissingReply(double timeout_seconds) {
  if (timed_out_) return {Kind::kTimeout, kTimeoutCode, TimeoutMessage(timeout_seconds)};
  Outcome outcome{Kind::kLost, kLostCode,
                  jail_->alive() ? "the process that watched over the command was killed"
                                 : "the sandbox stopped while the command ran"};
  MarkIfOomKilled(outcome);
  return outcome;
}

void Command::MarkIfOomKilled(Outcome& outcome) {
  if (!limits_.SawOomKill()) return;
  out_of_memory_ = true;
  outcome.kind = Kind::kOutOfMemory;
  outcome.code = kSignalBase + SIGKILL;
  outcome.message = limits_.OomMessage("the command");
}

Outcome Command::WithLimits(Outcome outcome, std::string_view errors) {
  cause_ = outcome.message;
  outcome.message = MessageGiven(errors);
  return outcome;
}

std::string Command::MessageGiven(std::string_view errors) {
  if (!errors.empty()) ScanErrorOutput(errors, symptoms_);
  return JoinMessages(cause_, limits_.Explain(symptoms_, out_of_memory_));
}

}  // namespace splox::jail
