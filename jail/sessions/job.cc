#include "jail/sessions/job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <map>

#include "jail/framing.h"
#include "jail/init/children.h"
#include "jail/init/output_pipe.h"
#include "jail/init/spawn.h"
#include "jail/layout.h"
#include "jail/sessions/backlog.h"
#include "jail/sessions/deadline.h"
#include "jail/symptoms.h"

namespace splox::jail {
namespace {

constexpr size_t kBacklogBytes = 4 << 20;
constexpr size_t kMostPendingInput = 16 << 20;
constexpr size_t kShownCommandBytes = 200;

const std::map<std::string, int> kSignals = {{"TERM", SIGTERM}, {"INT", SIGINT}, {"HUP", SIGHUP}};

struct Caller {
  Fd socket;
  nlohmann::json arguments;
  Deadline patience;
};

class Job {
 public:
  explicit Job(Session& session) : session_(session) {}

  void Serve() {
    ToolCall request;
    const Fd caller = session_.Accept(request);
    if (caller.get() >= 0) SendFrame(caller, Conclude([&] { return Start(request, caller); }));
    while (pid_ != 0 && !(leaving_ && Reap())) Pump();
    session_.RemoveDirectory();
  }

 private:
  Result Start(const ToolCall& request, int caller) {
    const Call call(request, {}, caller, session_.children);
    Exec exec;
    exec.set_script(call["command"].get<std::string>());
    exec.set_of_session(true);
    exec.set_root(call.as_root());
    exec.set_cwd(call["cwd"].is_null() ? kHome : call.Path("cwd"));
    *exec.mutable_env() = request.env();
    for (const auto& [name, value] : call["env"].items())
      SetVariable(exec, name + "=" + value.get<std::string>());

    Pipe in = MakePipe(), out = MakeOutputPipe();
    pid_ = SpawnOrFail(exec, {in.read, out.write, out.write});
    input_ = std::move(in.write);
    fcntl(input_, F_SETFL, O_NONBLOCK);
    output_ = std::move(out.read);
    command_ = WithoutCutEnd(std::string_view(exec.script()).substr(0, kShownCommandBytes));
    counts_at_start_.set_oom_kills(request.oom_kills());
    counts_at_start_.set_refused_forks(request.refused_forks());
    counts_at_start_.set_asked_at(request.asked_at());
    if (!call["stdin"].is_null()) Write(call["stdin"], true);
    return {{"job", session_.name}};
  }

  void Pump() {
    std::vector<pollfd> events{{output_, POLLIN},
                               {pending_input_.empty() ? -1 : input_.get(), POLLOUT},
                               {session_.children, POLLIN},
                               {session_.termination, POLLIN},
                               {session_.listener, POLLIN}};
    int milliseconds = waiting_.empty() ? -1 : INT32_MAX;
    for (const Caller& caller : waiting_) {
      events.push_back({caller.socket, POLLIN});
      milliseconds = std::min(milliseconds, caller.patience.milliseconds_to_wait());
    }
    if (poll(events.data(), events.size(), milliseconds) < 0) return;

    auto event = events.begin();
    const auto ready = [&event] { return (event++)->revents != 0; };
    if (ready()) ReadOutput();
    if (ready()) Feed();
    if (ready()) Reap();
    if (ready()) {
      leaving_ = true;
      session_.termination = nullptr;
    }
    const bool has_caller = ready();
    waiting_.remove_if([&](const Caller& caller) {
      const bool over = ready() || exit_ || caller.patience.passed();
      if (over) Answer(caller);
      return over;
    });
    if (has_caller) Admit();
  }

  bool ReadOutput() {
    char buffer[64 * 1024];
    const ssize_t count = read(output_, buffer, sizeof buffer);
    if (count == 0) output_ = nullptr;
    if (count > 0) backlog_.Append({buffer, static_cast<size_t>(count)});
    return count > 0;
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
    return reaped.none_left;
  }

  void End(int status) {
    exit_ = status;
    duration_ = age_.milliseconds_used();
    // Enough for the largest pipe, but not for a background process that never stops printing.
    for (int reads = 0; reads < 16 && ReadOutput(); ++reads) continue;
    if (status == 0 || killed_) return;  // Its output is not only errors, so a failure is the cue.
    const uint64_t from = backlog_.total() - std::min<uint64_t>(backlog_.total(), kLastWordsBytes);
    aftermath_ =
        ExamineAftermath(counts_at_start_, true, backlog_.Read(from, kLastWordsBytes, false).bytes);
  }

  void Admit() {
    ToolCall request;
    Fd socket = session_.Accept(request);
    if (socket.get() < 0) return;
    nlohmann::json arguments = nlohmann::json::parse(request.arguments());
    const Deadline patience(arguments.value("timeout", 0.0));
    Caller caller{std::move(socket), std::move(arguments), patience};
    if (caller.arguments["action"] != "wait" || exit_) return Answer(caller);
    waiting_.push_back(std::move(caller));
  }

  void Answer(const Caller& caller) {
    pollfd left{caller.socket, POLLIN};
    if (poll(&left, 1, 0) != 0) return;  // Its output stays unread.
    ToolAnswer answer = Conclude([&] { return Act(caller.arguments); });
    if (exit_ && ShellStatus(*exit_) == 128 + SIGKILL && !killed_) {
      answer.set_earlier_oom_kills(counts_at_start_.oom_kills());
    }
    if (aftermath_) *answer.mutable_aftermath() = *aftermath_;
    SendFrame(caller.socket, answer);
  }

  Result Act(const nlohmann::json& arguments) {
    const std::string action = arguments["action"];
    if (action == "write") Write(arguments["text"], arguments["close"]);
    if (action == "kill") Kill(arguments["signal"]);
    if (action == "forget" && Reap()) leaving_ = true;
    Result result = Describe();
    if (action != "describe" && action != "forget") AddOutput(arguments["offset"], result);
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

  Result Describe() const {
    return {{"job", session_.name},
            {"command", command_},
            {"status", !exit_                ? "running"
                       : WIFSIGNALED(*exit_) ? "signaled"
                                             : "exited"},
            {"exit_code", exit_ ? Result(ShellStatus(*exit_)) : Result()},
            {"duration_ms", exit_ ? duration_ : age_.milliseconds_used()},
            {"total_bytes", backlog_.total()}};
  }

  void AddOutput(const nlohmann::json& offset, Result& result) {
    const auto total = static_cast<double>(backlog_.total());
    const double given = offset.is_null() ? static_cast<double>(unread_) : offset.get<double>();
    const auto from =
        static_cast<uint64_t>(std::clamp(given < 0 ? total + given : given, 0.0, total));
    const auto [start, bytes] = backlog_.Read(from, kKeptOutputBytes, output_.get() >= 0);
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
  pid_t pid_ = 0;
  std::string command_;
  Deadline age_{0};
  ToolCall counts_at_start_;
  std::optional<Aftermath> aftermath_;
  std::optional<int> exit_;  // As from waitpid.
  int64_t duration_ = 0;
  bool killed_ = false;
  bool leaving_ = false;

  Fd input_;
  std::string pending_input_;
  bool input_ends_ = false;

  Fd output_;
  Backlog backlog_{kBacklogBytes};
  uint64_t unread_ = 0;

  std::list<Caller> waiting_;
};

}  // namespace

void ServeJob(Session& session) { Job(session).Serve(); }

}  // namespace splox::jail
