#include "guest/sessions/job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <map>

#include "guest/init/children.h"
#include "guest/init/output_pipe.h"
#include "guest/init/spawn.h"
#include "guest/sessions/restarts.h"
#include "guest/sessions/series.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/symptoms.h"

namespace splox::jail {
namespace {

const std::map<std::string, int> kSignals = {{"TERM", SIGTERM}, {"INT", SIGINT}, {"HUP", SIGHUP}};

constexpr int kNotStartedCode = 127;

struct Caller {
  Fd socket;
  nlohmann::json arguments;
  std::string run;
  std::optional<Deadline> deadline;
};

class Job {
 public:
  explicit Job(Session& session) : session_(session) {}

  void Serve() {
    ToolCall request;
    const Fd caller = session_.Accept(request);
    if (caller.get() >= 0) SendFrame(caller, AnswerWith([&] { return Start(request, caller); }));
    Keep();
  }

  void TakeOver(SlowCommand command, const ToolCall& request, Fd supervisor) {
    pid_ = command.pid;
    age_ = command.age;
    outputs_ = std::move(command.outputs);
    captures_ = std::move(command.captures);
    backlog_ = std::move(command.backlog);
    input_ends_ = true;
    owed_to_ = request.run();
    NoteStart(command.script, request);
    const auto terms = nlohmann::json::parse(request.arguments());
    if (!terms["timeout"].is_null()) {
      deadline_.emplace(terms["timeout"].get<double>() - terms["timeout_seconds"].get<double>());
      timeout_message_ = kj::str("the command was killed at its time limit of ",
                                 terms["timeout"].get<double>(), " s")
                             .cStr();
    }
    WorkerReply reply;
    *reply.mutable_answer() = AnswerWith([&] { return ExecResult(); });
    reply.set_retired(true);
    // If the call was cancelled before it got this answer, its command is killed.
    if (!SendFrame(supervisor, reply)) Kill("KILL");
    supervisor = nullptr;
    Keep();
  }

 private:
  void Keep() {
    while ((pid_ != 0 || restarts_) && !(leaving_ && Reap())) Pump();
    session_.RemoveDirectory();
  }

  Result Start(const ToolCall& request, int caller) {
    const Call call(request, {}, caller, session_.children);
    exec_.set_script(call["command"].get<std::string>());
    exec_.set_of_session(true);
    exec_.set_root(call.as_root());
    exec_.set_account(request.account());
    exec_.set_cwd(call["cwd"].is_null() ? OwnLogin().workdir : call.Path("cwd"));
    *exec_.mutable_env() = request.env();
    for (const auto& [name, value] : call["env"].items())
      SetVariable(exec_, name + "=" + value.get<std::string>());
    NoteStart(exec_.script(), request);
    if (call.IsSet("restart")) restarts_.emplace();
    restarts_ ? StartService() : Launch();
    if (!call["stdin"].is_null()) Write(call["stdin"], true);
    return {{"job", session_.name}};
  }

  void Launch() {
    Pipe in = MakePipe(), out = MakeOutputPipe();
    pid_ = SpawnOrFail(exec_, {in.read, out.write, out.write});
    input_ = std::move(in.write);
    fcntl(input_, F_SETFL, O_NONBLOCK);
    outputs_.clear();
    outputs_.push_back(std::move(out.read));
  }

  // A service that cannot be started is tried again too, since its directory may yet be made.
  void StartService() {
    restarts_->due.reset();
    exit_.reset();
    limit_evidence_.reset();
    input_ends_ = false;
    age_ = Deadline(0);
    try {
      Launch();
    } catch (...) {
      backlog_.Append("[" + CurrentFailure() + "]\n");
      End(W_EXITCODE(kNotStartedCode, 0));
      PlanRestart();
    }
  }

  void PlanRestart() {
    const int pause = restarts_->Plan(age_.milliseconds_used());
    backlog_.Append(kj::str("[the service ended with status ", ShellStatus(exit_.value_or(0)),
                            ", and starts again in ", pause, " s]\n")
                        .cStr());
  }

  void NoteStart(std::string_view script, const ToolCall& request) {
    command_ = ShownCommand(script);
    counts_at_start_.set_oom_kills(request.oom_kills());
    counts_at_start_.set_refused_forks(request.refused_forks());
    counts_at_start_.set_asked_at(request.asked_at());
  }

  void Pump() {
    std::vector<pollfd> events{{pending_input_.empty() ? -1 : input_.get(), POLLOUT},
                               {session_.children, POLLIN},
                               {session_.termination, POLLIN},
                               {session_.listener, POLLIN}};
    for (const Fd& output : outputs_) events.push_back({output, POLLIN});
    int milliseconds = deadline_ ? deadline_->milliseconds_to_wait() : INT32_MAX;
    if (is_pausing()) milliseconds = restarts_->due->milliseconds_to_wait();
    for (const Caller& caller : waiting_) {
      events.push_back({caller.socket, POLLIN});
      if (caller.deadline)
        milliseconds = std::min(milliseconds, caller.deadline->milliseconds_to_wait());
    }
    if (poll(events.data(), events.size(), milliseconds) < 0) return;

    auto event = events.begin();
    const auto ready = [&event] { return (event++)->revents != 0; };
    if (ready()) Feed();
    if (ready()) Reap();
    if (ready()) {
      leaving_ = true;
      session_.termination = nullptr;
    }
    const bool has_caller = ready();
    for (size_t stream = 0; stream < outputs_.size(); ++stream) {
      if (ready()) ReadOutput(stream);
    }
    if (deadline_ && deadline_->passed()) TimeOut();
    waiting_.remove_if([&](const Caller& caller) {
      const bool over = ready() || exit_ || (caller.deadline && caller.deadline->passed());
      if (over) Answer(caller);
      return over;
    });
    if (has_caller) Admit();
    if (!is_pausing() || !restarts_->due->passed()) return;
    ++restarts_->count;
    StartService();
  }

  bool is_pausing() const { return restarts_ && restarts_->due && !leaving_; }

  bool ReadOutput(size_t stream) {
    char buffer[64 * 1024];
    const ssize_t count = read(outputs_[stream], buffer, sizeof buffer);
    if (count == 0) outputs_[stream] = nullptr;
    if (count <= 0) return false;
    const std::string_view bytes(buffer, count);
    backlog_.Append(bytes);
    if (!captures_.empty() && !exit_) captures_[stream].Append(bytes);
    return true;
  }

  void TimeOut() {
    Reap();
    if (exit_) return;
    timed_out_ = true;
    Kill("KILL");
  }

  void Feed() {
    const ssize_t count = write(input_, pending_input_.data(), pending_input_.size());
    if (count > 0) pending_input_.erase(0, count);
    if (count < 0 && errno != EAGAIN) {
      pending_input_.clear();
      input_ends_ = true;
    }
    if (pending_input_.empty() && input_ends_) input_ = nullptr;
  }

  // Returns whether no process of the job is left.
  bool Reap() {
    const Reaped reaped = ReapChildren(session_.children, exit_ ? 0 : pid_);
    if (reaped.status) End(*reaped.status);
    // A command that succeeds and leaves processes has put its server in the background.
    if (!restarts_ || restarts_->due || leaving_ || !exit_ || (exit_ == 0 && !reaped.none_left))
      return reaped.none_left;
    KillDescendants();
    PlanRestart();
    return true;
  }

  void End(int status) {
    for (size_t stream = 0; stream < outputs_.size(); ++stream) {
      // Enough for the largest pipe, but not for a background process that never stops printing.
      for (int reads = 0; reads < 16 && ReadOutput(stream); ++reads) continue;
    }
    exit_ = status;
    duration_ = age_.milliseconds_used();
    deadline_.reset();
    if (!captures_.empty() && !killed_) {
      limit_evidence_ =
          GatherLimitEvidence(counts_at_start_, status != 0, captures_[1].Finish().text);
      return;
    }
    // The output mixes both streams, so it is searched for errors only after a failure.
    if (status == 0 || killed_) return;
    const uint64_t from = backlog_.total() - std::min<uint64_t>(backlog_.total(), kErrorTailBytes);
    limit_evidence_ = GatherLimitEvidence(counts_at_start_, true,
                                          backlog_.Read(from, kErrorTailBytes, false).bytes);
  }

  void Admit() {
    ToolCall request;
    Fd socket = session_.Accept(request);
    if (socket.get() < 0) return;
    Caller caller{std::move(socket), nlohmann::json::parse(request.arguments()), request.run()};
    const std::string action = caller.arguments["action"];
    if (exit_ || (action != "wait" && action != "result")) return Answer(caller);
    if (action == "result") return waiting_.push_back(std::move(caller));
    // A "wait" is answered before any "result", so that a run that waits for the end is not told of
    // it a second time.
    caller.deadline.emplace(caller.arguments["timeout"].get<double>());
    waiting_.push_front(std::move(caller));
  }

  void Answer(const Caller& caller) {
    if (HasLeft(caller.socket)) return;  // The output stays unread.
    ToolAnswer answer = AnswerWith([&] { return Act(caller.arguments, caller.run); });
    if (answer.result() == "null") return void(SendFrame(caller.socket, answer));
    if (exit_ && ShellStatus(*exit_) == 128 + SIGKILL && !killed_) {
      answer.set_earlier_oom_kills(counts_at_start_.oom_kills());
    }
    if (limit_evidence_) *answer.mutable_limit_evidence() = *limit_evidence_;
    SendFrame(caller.socket, answer);
  }

  Result Act(const nlohmann::json& arguments, const std::string& run) {
    const std::string action = arguments["action"];
    const bool is_owed = !run.empty() && run == owed_to_;
    if (action == "owed") return is_owed ? Describe() : Result();
    if (action == "result") {
      if (is_owed) owed_to_.clear();
      return is_owed ? ExecResult() : Result();
    }
    if (action == "write") Write(arguments["text"], arguments["close"]);
    if (action == "kill") Kill(arguments["signal"]);
    if (action == "forget" && Reap()) leaving_ = true;
    Result result = Describe();
    if (action == "describe" || action == "forget") return result;
    if (timed_out_) result["message"] = timeout_message_;
    AddOutput(arguments["offset"], result);
    if (is_owed && exit_) owed_to_.clear();
    return result;
  }

  void Write(const std::string& text, bool close) {
    if (input_ends_ || exit_)
      Fail("the job no longer takes input: it has ended, or its input is closed.");
    if (pending_input_.size() + text.size() > kMostPendingInput) {
      Fail("the job has not read its earlier input, and at most 16 MiB can wait for it.");
    }
    pending_input_ += text;
    input_ends_ = close;
    Feed();
  }

  void Kill(const std::string& name) {
    if (restarts_ && name != "HUP") leaving_ = true;
    if (Reap()) return;
    if (const auto known = kSignals.find(name); known != kSignals.end()) {
      kill(-pid_, known->second);
      return;
    }
    KillDescendants();
    if (exit_) return;
    killed_ = true;
    End(SIGKILL);
  }

  const char* Status() const {
    if (is_pausing()) return "restarting";
    if (!exit_ || (restarts_ && !leaving_)) return "running";
    if (timed_out_) return "timeout";
    return WIFSIGNALED(*exit_) ? "signaled" : "exited";
  }

  Result ExitCode() const {
    if (!exit_) return nullptr;
    return timed_out_ ? kTimeoutCode : ShellStatus(*exit_);
  }

  int64_t Duration() const { return exit_ ? duration_ : age_.milliseconds_used(); }

  Result Describe() const {
    Result state{{"job", session_.name},      {"command", command_},
                 {"status", Status()},        {"exit_code", ExitCode()},
                 {"duration_ms", Duration()}, {"total_bytes", backlog_.total()}};
    if (restarts_) state["restarts"] = restarts_->count;
    return state;
  }

  Result ExecResult() const {
    const Capture::Result out = captures_[0].Finish(), err = captures_[1].Finish();
    Result result{
        {"status", Status()},       {"operation_id", session_.name},
        {"stdout", out.text},       {"stderr", err.text},
        {"exit_code", ExitCode()},  {"omitted_bytes", out.omitted_bytes + err.omitted_bytes},
        {"duration_ms", Duration()}};
    if (timed_out_) result["message"] = timeout_message_;
    return result;
  }

  void AddOutput(const nlohmann::json& offset, Result& result) {
    const auto total = static_cast<double>(backlog_.total());
    const double given = offset.is_null() ? static_cast<double>(unread_) : offset.get<double>();
    const auto from =
        static_cast<uint64_t>(std::clamp(given < 0 ? total + given : given, 0.0, total));
    const bool is_open = std::ranges::any_of(outputs_, [](const Fd& fd) { return fd.get() >= 0; });
    const auto [start, bytes] = backlog_.Read(from, kKeptOutputBytes, is_open);
    unread_ = start + bytes.size();
    result["output"] = bytes;
    result["offset"] = start;
    result["next_offset"] = unread_;
    result["omitted_bytes"] = start - from;
    if (backlog_.total() - start > kKeptOutputBytes) {
      result["message"] = "there is more output: read again, or from a negative offset for its end";
    }
  }

  Session& session_;
  Exec exec_;
  std::optional<Restarts> restarts_;  // Only for a service.
  pid_t pid_ = 0;
  std::string command_;
  Deadline age_{0};
  ToolCall counts_at_start_;
  std::optional<LimitEvidence> limit_evidence_;
  std::optional<int> exit_;  // As from waitpid.
  int64_t duration_ = 0;
  bool killed_ = false;
  bool leaving_ = false;

  // Only for a slow command.
  // The run that started the command, until that run has learnt how it ended.
  std::string owed_to_;
  std::optional<Deadline> deadline_;
  std::string timeout_message_;  // The message for when the deadline passes.
  bool timed_out_ = false;
  std::vector<Capture> captures_;  // One for each output.

  Fd input_;
  std::string pending_input_;
  bool input_ends_ = false;

  std::vector<Fd> outputs_;
  Backlog backlog_;
  uint64_t unread_ = 0;

  std::list<Caller> waiting_;
};

}  // namespace

void ServeJob(Session& session) { Job(session).Serve(); }

void ServeSlowCommand(Session& session, SlowCommand command, const ToolCall& request,
                      Fd supervisor) {
  Job(session).TakeOver(std::move(command), request, std::move(supervisor));
}

}  // namespace splox::jail
