#include "guest/sessions/interpreter.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "guest/init/children.h"
#include "guest/init/output_feed.h"
#include "guest/init/output_pipe.h"
#include "guest/init/spawn.h"
#include "guest/sessions/deadline.h"
#include "guest/sessions/registry.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/symptoms.h"
#include "jail/setup/dev.h"

namespace splox::jail {
namespace {

constexpr size_t kLongestReport = 24 << 20;
constexpr double kInterruptRoundSeconds = 0.05;
constexpr int kInterruptRounds = 40;

Fd MakeFifo(const std::string& path, int access) {
  unlink(path.c_str());
  Check(mkfifo(path.c_str(), 0600), "make", path);
  Check(chown(path.c_str(), OwnLogin().uid, OwnLogin().gid), "hand over", path);
  return Open(path, access | O_NONBLOCK);
}

std::string TokenOf(const ToolCall& request) {
  constexpr std::string_view kPrefix = "SPLOX_RUN_TOKEN=";
  for (const std::string& entry : request.env()) {
    if (entry.starts_with(kPrefix)) return entry.substr(kPrefix.size());
  }
  return "";
}

LimitEvidence LimitEvidenceOf(const ToolCall& request, const Result& result) {
  const bool succeeded = result["status"] == "ok" || result.value("exit_code", 1) == 0;
  const Result traceback = result.value("error", Result());
  std::string errors = result["stderr"];
  if (traceback.is_string()) errors += traceback.get<std::string>();
  LimitEvidence limit_evidence = GatherLimitEvidence(request, !succeeded, errors);
  limit_evidence.mutable_symptoms()->set_timed_out(result["status"] == "timeout");
  return limit_evidence;
}

void SendOutputToWorker(int worker, OutputReport report) {
  ToolAnswer answer;
  *answer.mutable_output() = std::move(report);
  SendFrame(worker, answer);
}

// One stream of the running call.
struct Output {
  std::string path;
  Fd fifo;
  Fd held_open;  // So that the FIFO does not read as ended before the interpreter has opened it.
  Capture capture{kKeptOutputBytes};
};

class Interpreter {
 public:
  Interpreter(Session& session, const Dialect& dialect)
      : session_(session),
        dialect_(dialect),
        outputs_{{session.directory + "/out"}, {session.directory + "/err"}},
        // After a restart of the sandbox, state counts as lost, since nothing records which names
        // were in use before.
        lost_state_(session.had_predecessor || access(kRestartMark, F_OK) == 0) {}

  void Serve() {
    while (!stopping_ || !ReapChildren(session_.children).none_left) {
      if (!Pump(session_.listener, -1)) continue;
      ToolCall request;
      const Fd caller = session_.Accept(request);
      if (caller.get() < 0) continue;
      bool killed = false;
      LimitEvidence limit_evidence;
      ToolAnswer answer = AnswerWith([&] {
        Result result = Execute(request, caller, killed);
        limit_evidence = LimitEvidenceOf(request, result);
        return result;
      });
      *answer.mutable_limit_evidence() = std::move(limit_evidence);
      if (killed) answer.set_earlier_oom_kills(request.oom_kills());
      SendFrame(caller, answer);
    }
  }

 private:
  Result Execute(const ToolCall& request, int caller, bool& killed) {
    const Call call(request, {}, caller, session_.children);
    const Deadline deadline(call["timeout"]);
    if (pid_ == 0) Start(request);
    const bool restarted = std::exchange(lost_state_, false);
    const Moment began = Moment::Now();
    Submit(call[dialect_.code_argument], TokenOf(request));
    OutputFeed feed(outputs_[0].capture, outputs_[1].capture,
                    std::bind_front(SendOutputToWorker, caller));
    while (!Over() && !deadline.passed()) {
      const int left = deadline.milliseconds_to_wait();
      const int until_report = request.reports_output() ? feed.Advance() : -1;
      if (Pump(caller, until_report < 0 ? left : std::min(left, until_report))) break;
    }
    const bool cut_short = !Over();
    if (cut_short) Interrupt(began);

    Result result = Collect(feed);
    result["duration_ms"] = deadline.milliseconds_used();
    result["restarted"] = restarted;
    killed =
        !cut_short && (Reported() ? atoi(report_.c_str()) : ShellStatus(exit_)) == 128 + SIGKILL;
    dialect_.read_report(Reported() ? report_ : "", result);
    if (cut_short) {
      if (result.contains("exit_code")) result["exit_code"] = kTimeoutCode;
      result["status"] = "timeout";
    }
    if (cut_short || pid_ == 0) result["message"] = Explain(cut_short, call["timeout"].dump());
    return result;
  }

  void Start(const ToolCall& request) {
    Exec exec;
    for (std::string& word : dialect_.argv()) exec.add_argv(std::move(word));
    *exec.mutable_env() = request.env();
    exec.set_cwd(OwnLogin().workdir);
    exec.set_of_session(true);
    const Fd null = Open("/dev/null", O_WRONLY);
    Pipe pipe = MakePipe();
    reports_ = MakeFifo(session_.directory + "/report", O_RDWR);
    pid_ = SpawnOrFail(exec, {pipe.read, null, null});
    instructions_ = std::move(pipe.write);
    WriteAll(instructions_, dialect_.greeting());
  }

  void Submit(const std::string& code, const std::string& token) {
    const std::string input = session_.directory + "/input";
    if (!WriteAll(Open(input, O_WRONLY | O_CREAT | O_TRUNC, 0644), code))
      FailWithErrno("write", input);
    for (Output& output : outputs_) {
      if (output.fifo.get() < 0) output.fifo = MakeFifo(output.path, O_RDONLY);
      output.held_open = Open(output.path, O_WRONLY | O_NONBLOCK);
    }
    report_.clear();
    report_end_ = "\n";
    WriteAll(instructions_, dialect_.instruction(session_.directory, token, code));
  }

  bool Reported() const { return report_.ends_with(report_end_); }
  bool Over() const { return Reported() || pid_ == 0; }

  // Ends the processes that the call started. Kills the interpreter too if it does not respond.
  void Interrupt(const Moment& began) {
    kill(pid_, kInterrupt);
    report_end_ = dialect_.ready_reply;
    WriteAll(instructions_, dialect_.ready_probe(session_.directory));
    for (int round = 0; !Over(); ++round) {
      KillStartedSince(began, pid_);
      if (round == kInterruptRounds) kill(pid_, SIGKILL);
      const Deadline next(kInterruptRoundSeconds);
      while (!Over() && !next.passed()) Pump(-1, next.milliseconds_to_wait());
    }
    for (int round = 0; round < kInterruptRounds && KillStartedSince(began, pid_); ++round) {
      Pump(-1, 1);
    }
  }

  Result Collect(OutputFeed& feed) {
    for (Output& output : outputs_) {
      output.held_open = nullptr;
      ReadRestInto(output.capture, output.fifo);
    }
    feed.Finish();
    Capture::Result kept[2];
    for (size_t i = 0; Output & output : outputs_) {
      kept[i++] = std::exchange(output.capture, Capture(kKeptOutputBytes)).Finish();
      // Processes that the call left in the background must neither block, nor print into later
      // calls.
      if (HasWriters(output.fifo)) leftovers_.push_back(std::move(output.fifo));
    }
    return {{"stdout", kept[0].text},
            {"stderr", kept[1].text},
            {"exit_code", ShellStatus(exit_)},
            {"status", !Reported() && WIFSIGNALED(exit_) ? "signaled" : "exited"},
            {"omitted_bytes", kept[0].omitted_bytes + kept[1].omitted_bytes}};
  }

  std::string Explain(bool cut_short, const std::string& seconds) const {
    const std::string noun = dialect_.noun;
    const std::string preface = cut_short ? "stopped at the time limit of " + seconds + " s; " : "";
    if (pid_ != 0) return preface + "the " + noun + " keeps its state";
    return preface + "the " + noun + " ended with status " + std::to_string(ShellStatus(exit_)) +
           ", and the next call starts a new one";
  }

  // Waits for one round of events and handles them. Returns whether `watched` is readable.
  bool Pump(int watched, int milliseconds) {
    std::vector<pollfd> events{{watched, POLLIN},
                               {session_.children, POLLIN},
                               {session_.termination, POLLIN},
                               {reports_, POLLIN}};
    for (const Output& output : outputs_) {
      events.push_back({output.held_open.get() < 0 ? -1 : output.fifo.get(), POLLIN});
    }
    for (const Fd& leftover : leftovers_) events.push_back({leftover, POLLIN});
    if (poll(events.data(), events.size(), milliseconds) <= 0) return false;

    auto event = events.begin() + 1;
    const auto ready = [&event] { return (event++)->revents != 0; };
    if (ready()) Reap();
    if (ready()) Stop();
    if (ready()) ReadReport();
    for (Output& output : outputs_) {
      if (ready()) ReadInto(output.capture, output.fifo);
    }
    leftovers_.remove_if([&](const Fd& leftover) { return ready() && !Discard(leftover); });
    return events[0].revents != 0;
  }

  void Reap() {
    const auto status = ReapChildren(session_.children, pid_).status;
    if (!status) return;
    exit_ = *status;
    pid_ = 0;
    lost_state_ = true;
  }

  // An interactive shell ignores SIGTERM, but not the end of its input.
  void Stop() {
    stopping_ = true;
    session_.termination = nullptr;
    instructions_ = nullptr;
  }

  void ReadReport() {
    char buffer[64 * 1024];
    const ssize_t count = read(reports_, buffer, sizeof buffer);
    if (count > 0 && report_.size() < kLongestReport) report_.append(buffer, count);
  }

  Session& session_;
  const Dialect& dialect_;
  Output outputs_[2];
  std::list<Fd> leftovers_;
  pid_t pid_ = 0;
  int exit_ = 0;  // The wait status of the last interpreter that ended.
  Fd instructions_;
  Fd reports_;
  std::string report_;
  std::string_view report_end_;
  bool lost_state_;
  bool stopping_ = false;
};

void CheckArguments(const std::string& name, const std::string& code, const Dialect& dialect) {
  const auto fits = [](unsigned char c) { return isalnum(c) || c == '.' || c == '_' || c == '-'; };
  if (name.empty() || name.size() > 63 || !std::ranges::all_of(name, fits)) {
    throw InvalidArguments{std::string("a ") + dialect.noun +
                           "'s name is 1 to 63 ASCII letters, digits, \".\", \"_\" and \"-\"."};
  }
  if (code.size() > kMaxScriptBytes || code.find('\0') != std::string::npos) {
    throw InvalidArguments{std::string("the ") + dialect.code_argument +
                           " is longer than 1 MiB, or holds a NUL. Write such data to a file."};
  }
}

}  // namespace

ToolAnswer CallInterpreter(Call& call, const Dialect& dialect) {
  CheckArguments(call[dialect.noun], call[dialect.code_argument], dialect);
  const std::string name = dialect.noun + ("-" + call[dialect.noun].get<std::string>());
  Fd connection = ConnectToSession(name);
  if (connection.get() < 0) {
    Registry registry;
    connection = ConnectToSession(name);  // Another worker may have been quicker.
    const auto serve = [&dialect](Session& session) { Interpreter(session, dialect).Serve(); };
    if (connection.get() < 0) connection = registry.Start(name, serve);
  }
  return AskSession(call, connection, call.request());
}

}  // namespace splox::jail
