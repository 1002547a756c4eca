#include "guest/sessions/terminal_session.h"

#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "guest/init/capture.h"
#include "guest/init/children.h"
#include "guest/init/spawn.h"
#include "guest/sessions/deadline.h"
#include "guest/sessions/prompt.h"
#include "guest/sessions/series.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/symptoms.h"

namespace splox::jail {
namespace {

constexpr uint32_t kRows = 50;
constexpr uint32_t kColumns = 200;          // Wide, since a line editor redraws what it wraps.
constexpr size_t kLongestTypedLine = 4095;  // The kernel drops the rest of a longer one.
// The time between two checks of whether the output has settled.
constexpr int kCheckMilliseconds = 25;
constexpr char kControlC = 3;

// A call that waits for the output to settle.
struct WaitingCall {
  Fd socket;
  bool only_reads;
  Deadline deadline;
};

size_t LongestLine(std::string_view text) {
  size_t longest = 0;
  for (size_t at = 0, end; at < text.size(); at = end + 1) {
    end = std::min(text.find_first_of("\r\n", at), text.size());
    longest = std::max(longest, end - at);
  }
  return longest;
}

class TerminalSession {
 public:
  explicit TerminalSession(Session& session) : session_(session) {}

  void Serve() {
    Admit();
    while (pid_ != 0 && !(leaving_ && Reap())) Pump();
    session_.RemoveDirectory();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Admit() {
    ToolCall request;
    Fd socket = session_.Accept(request);
    if (socket.get() < 0) return;
    const ToolAnswer answer = AnswerWith([&] {
      const Call call(request, {}, socket, session_.children);
      Result result = Act(call);
      if (!result.is_null()) return result;
      const double seconds =
          std::min(call["timeout_seconds"].get<double>(), call["timeout"].get<double>());
      waiting_.push_back({std::move(socket), call["op"] == "read", Deadline(seconds)});
      return result;
    });
    if (socket.get() >= 0) Send(socket, answer);
  }

  // Returns null if the answer has to wait for the output.
  Result Act(const Call& call) {
    const std::string op = call["op"];
    if (op == "open") Start(call);
    if (op == "write") Type(call["chars"]);
    if (op == "peek") return WithOutput(transcript_);
    if (op == "kill") return Kill(call);
    if (op == "forget" && Reap()) leaving_ = true;
    if (op != "describe" && op != "forget") return nullptr;
    Result state = State();
    state["command"] = command_;
    state["unread"] = has_unread_;
    return state;
  }

  void Start(const Call& call) {
    Exec exec;
    if (call["command"].get_ref<const std::string&>().empty()) {
      exec.add_argv(access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh");
    }
    exec.set_script(call["command"].get<std::string>());
    exec.set_of_session(true);
    exec.set_cwd(call.Path("workdir"));
    *exec.mutable_env() = call.request().env();
    exec.mutable_terminal()->set_rows(kRows);
    exec.mutable_terminal()->set_columns(kColumns);
    const int device = terminal_.emplace(exec).device;
    pid_ = SpawnOrFail(exec, {device, device, device});
    command_ = exec.argv().empty() ? ShownCommand(exec.script()) : exec.argv(0);
    opening_ = call.request();
    active_at_ = Clock::now();
  }

  void Type(const std::string& chars) {
    if (!terminal_) {
      Fail("the terminal " + session_.name +
           " is closed, so nothing was typed. \"read\" gives the rest of its output.");
    }
    if (LongestLine(chars) > kLongestTypedLine && TakesLines(*terminal_)) {
      throw InvalidArguments{
          "a line is longer than the 4,095 bytes that a terminal passes to this program, so "
          "nothing was typed. Write the text to a file."};
    }
    // Ctrl-C would queue behind input that the program does not read. It discards that input
    // anyway, so the input is dropped here.
    if (chars.starts_with(kControlC) && !untyped_.empty()) {
      untyped_.clear();
      tcflush(terminal_->device, TCIFLUSH);
    }
    if (untyped_.size() + chars.size() > kMostPendingInput) {
      Fail("at most 16 MiB of input can wait for a terminal's program, so nothing was typed.");
    }
    untyped_ += chars;
    active_at_ = Clock::now();
    last_shown_ = '\n';  // The prompt that was showing has been answered.
  }

  Result Kill(const Call& call) {
    Reap();
    KillDescendants();
    killed_ = killed_ || !exit_;
    if (!exit_) End(SIGKILL);
    Result result = TakeOutput();
    result["target"] = call["target"];
    return result;
  }

  void Pump() {
    const short wanted = untyped_.empty() ? POLLIN : POLLIN | POLLOUT;
    pollfd events[] = {{terminal_ ? terminal_->master.get() : -1, wanted},
                       {session_.children, POLLIN},
                       {session_.termination, POLLIN},
                       {session_.listener, POLLIN}};
    if (poll(events, std::size(events), waiting_.empty() ? -1 : kCheckMilliseconds) < 0) return;
    if ((events[0].revents & POLLIN) != 0) ReadOutput();
    if ((events[0].revents & POLLOUT) != 0) Feed();
    if (events[1].revents != 0) Reap();
    if (events[2].revents != 0) Stop();
    if (events[3].revents != 0) Admit();
    waiting_.remove_if([this](const WaitingCall& waiter) {
      if (HasLeft(waiter.socket)) return true;  // The output stays unread.
      if (!HasSettled(waiter) && !waiter.deadline.passed()) return false;
      Send(waiter.socket, AnswerWith([this] { return TakeOutput(); }));
      return true;
    });
  }

  bool HasSettled(const WaitingCall& waiter) const {
    if (!terminal_) return exit_.has_value();
    const Clock::duration silence = Clock::now() - active_at_;
    if (waiter.only_reads && has_unread_ && silence >= kShortSilence) return true;
    return untyped_.empty() && AwaitsInput(*terminal_, silence, last_shown_);
  }

  bool ReadOutput() {
    char buffer[16 << 10];
    const ssize_t count = terminal_ ? read(terminal_->master, buffer, sizeof buffer) : 0;
    if (count <= 0) return false;
    cut_character_.append(buffer, count);
    Show(WithoutCutEnd(cut_character_).size());
    last_shown_ = buffer[count - 1];
    active_at_ = Clock::now();
    return true;
  }

  void Show(size_t count) {
    const std::string_view bytes(cut_character_.data(), count);
    unread_.Append(bytes);
    transcript_.Append(bytes);
    has_unread_ = has_unread_ || count > 0;
    cut_character_.erase(0, count);
  }

  void Feed() {
    const ssize_t count = write(terminal_->master, untyped_.data(), untyped_.size());
    if (count <= 0) return;
    untyped_.erase(0, count);
    active_at_ = Clock::now();
  }

  // Returns whether no process of the terminal is left.
  bool Reap() {
    const Reaped reaped = ReapChildren(session_.children, exit_ ? 0 : pid_);
    if (reaped.status) End(*reaped.status);
    return reaped.none_left;
  }

  void End(int status) {
    HangUp();
    exit_ = status;
    limit_evidence_ = GatherLimitEvidence(opening_, status != 0 && !killed_, "");
  }

  // An interactive shell ignores SIGTERM, but not a hang-up.
  void Stop() {
    leaving_ = true;
    session_.termination = nullptr;
    HangUp();
  }

  void HangUp() {
    // Enough reads for all that the kernel holds, but bounded, since a background process may never
    // stop printing.
    for (int reads = 0; reads < 256 && ReadOutput(); ++reads) continue;
    Show(cut_character_.size());
    terminal_.reset();
    untyped_.clear();
  }

  Result State() const {
    return {{"session_id", session_.name},
            {"status", exit_ ? "closed" : "alive"},
            {"exit_code", exit_ ? Result(ShellStatus(*exit_)) : Result()}};
  }

  Result WithOutput(const Capture& capture) const {
    const auto [text, omitted_bytes] = capture.Finish();
    Result result = State();
    result["output"] = text;
    result["omitted_bytes"] = omitted_bytes;
    return result;
  }

  Result TakeOutput() {
    has_unread_ = false;
    return WithOutput(std::exchange(unread_, Capture(kKeptOutputBytes)));
  }

  void Send(int socket, ToolAnswer answer) const {
    if (exit_) *answer.mutable_limit_evidence() = limit_evidence_;
    SendFrame(socket, answer);
  }

  Session& session_;
  ToolCall opening_;
  std::string command_;
  pid_t pid_ = 0;
  std::optional<PseudoTerminal> terminal_;  // None once it has been hung up.
  std::optional<int> exit_;                 // As from waitpid.
  LimitEvidence limit_evidence_;
  bool killed_ = false;
  bool leaving_ = false;

  std::string untyped_;
  Capture unread_{kKeptOutputBytes};
  Capture transcript_{kKeptOutputBytes};
  std::string cut_character_;  // The first bytes of a character whose rest has not arrived.
  bool has_unread_ = false;
  char last_shown_ = '\n';
  Clock::time_point active_at_;

  std::list<WaitingCall> waiting_;
};

}  // namespace

void ServeTerminal(Session& session) { TerminalSession(session).Serve(); }

}  // namespace splox::jail
