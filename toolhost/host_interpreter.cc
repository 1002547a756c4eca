#include "toolhost/host_interpreter.h"

#include <sys/socket.h>

#include <csignal>

#include "base/text.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"

namespace splox::toolhost {
namespace {

constexpr const char* kArgv[] = {"python3", "-B", "/run/splox/python/splox_host/__main__.py"};
constexpr size_t kMostLanes = 64;
// How long the process may take to exit after a lane has closed.
constexpr double kExitSeconds = 2;
constexpr double kStopSeconds = 10, kNudgeSeconds = 0.25;

ToolResult TimedOut(double seconds, const char* consequence) {
  const kj::String message =
      kj::str("TimeoutError: no answer after ", seconds, " s. ", consequence);
  return ToolResult::Error(error_kind::kTimeout, message.cStr());
}

std::string Explain(const jail::Outcome& outcome) {
  using Kind = jail::Outcome::Kind;
  switch (outcome.kind) {
    case Kind::kExited:
      return "the tool host exited with status " + std::to_string(outcome.code);
    case Kind::kSignaled:
      return "the tool host was killed by signal " + std::to_string(outcome.code - 128);
    case Kind::kNotStarted:
      return "the tool host did not start: " + outcome.message +
             ". A harness or package needs Python 3.9 or later in the sandbox's image";
    default:
      return "the tool host ended: " + outcome.message;
  }
}

}  // namespace

HostInterpreter::HostInterpreter(jail::Jail& jail, const std::vector<std::string>& env,
                                 Output output)
    : jail_(kj::addRef(jail)), loop_(jail.loop()), output_(std::move(output)) {
  Pipe pipe = MakePipe();
  SocketPair lane = MakeSocketPair();
  SocketPair control = MakeSocketPair();
  pipe_.emplace(loop_, std::move(pipe.read));
  lanes_.emplace_back(loop_, std::move(lane.ours));
  control_ = std::move(control.ours);

  std::vector<Fd> attached;
  attached.push_back(Duplicate(pipe.write));
  attached.push_back(std::move(pipe.write));
  attached.push_back(std::move(lane.theirs));
  attached.push_back(std::move(control.theirs));
  jail::Exec exec;
  exec.set_descriptors(attached.size());
  attached.push_back(pipe_->Duplicate());
  for (const char* argument : kArgv) exec.add_argv(argument);
  exec.mutable_env()->Add(env.begin(), env.end());
  exec.set_cwd(jail.login.workdir);
  exec.set_relays_pipes(true);
  command_.emplace(jail, std::move(exec), std::move(attached));

  relaying_ = RelayOutput().Promise().eagerlyEvaluate(nullptr);
  ended_ = watching_.wrap(Watch().Promise()).catch_([](kj::Exception&&) {}).fork();
}

Task<ToolResult> HostInterpreter::Exchange(std::string_view request, double timeout_seconds,
                                           uint64_t call) {
  if (request.size() > jail::kMaxFrameBytes) {
    co_return ToolResult::Error(error_kind::kFailed, "the tool host takes at most 32 MiB at once");
  }
  Lane* lane = FindFreeLane();
  if (lane == nullptr) {
    co_return ToolResult::Error(error_kind::kFailed,
                                "the tool host already has 64 calls in progress. Does a tool or "
                                "hook call itself without end?");
  }
  lane->busy = true;
  lane->call = call;
  lane->stream.Send(jail::EncodeFrame(request));

  bool timed_out = false;
  auto deadline = jail_->AfterRunning(timeout_seconds)
                      .Promise()
                      .then([&] {
                        timed_out = true;
                        if (call != 0) return Stop(call);
                        Kill("the tool host was restarted because another call ran out of time");
                      })
                      .eagerlyEvaluate(nullptr);
  auto reply = co_await lane->stream.Receive();
  deadline = nullptr;
  lane->insisting = nullptr;
  lane->call = 0;
  if (reply) {
    lane->busy = false;
    RelayAvailableOutput();
    if (!timed_out) co_return ToolResult::Value(std::move(*reply));
    co_return TimedOut(timeout_seconds,
                       "The call was stopped. It may have done all, part or none of its work.");
  }
  if (timed_out) {
    Kill("the tool host was restarted because another call ran out of time");
    co_return TimedOut(timeout_seconds,
                       "The tool host was restarted, so modules lost their state.");
  }
  co_await loop_.Within(kExitSeconds, ended_.addBranch());
  Kill("the tool host broke its protocol");
  if (never_started_) co_return ToolResult::Error(error_kind::kCrashed, death_ + ".");
  co_return ToolResult::Error(
      error_kind::kCrashed,
      death_ + ". The call may have had effects, and is not repeated; modules lost their state.");
}

void HostInterpreter::Stop(uint64_t call) {
  for (Lane& lane : lanes_) {
    if (lane.call != call) continue;
    lane.call = 0;
    std::string order = "!";
    for (int shift = 0; shift < 64; shift += 8) order += static_cast<char>(call >> shift);
    jail::SendWithDescriptors(control_, order, {}, MSG_DONTWAIT);
    lane.insisting = InsistOnStop(&lane == &lanes_.front()).Promise().eagerlyEvaluate(nullptr);
  }
}

// A regular expression that backtracks keeps every other Python thread from running, including the
// thread that would read the stop request. A signal interrupts the match, but only on the first
// lane's thread.
Task<void> HostInterpreter::InsistOnStop(bool is_first_lane) {
  for (int nudges = 0; nudges * kNudgeSeconds < kStopSeconds; ++nudges) {
    co_await jail_->AfterRunning(kNudgeSeconds);
    if (is_first_lane && alive()) command_->Signal(SIGURG);
  }
  Kill("the tool host was restarted because another call could not be stopped");
}

void HostInterpreter::Kill(const std::string& why) {
  if (death_.empty()) death_ = why;
  for (Lane& lane : lanes_) lane.stream.HangUp();
  watching_.cancel("killed");
  RelayAvailableOutput();
  command_.reset();
}

HostInterpreter::Lane* HostInterpreter::FindFreeLane() {
  for (Lane& lane : lanes_) {
    if (!lane.busy) return &lane;
  }
  if (lanes_.size() == kMostLanes) return nullptr;
  SocketPair sockets = MakeSocketPair();
  const int attached[] = {sockets.theirs};
  // If this fails, the new lane is simply closed.
  jail::SendWithDescriptors(control_, "+", attached, MSG_DONTWAIT);
  return &lanes_.emplace_back(loop_, std::move(sockets.ours));
}

Task<void> HostInterpreter::Watch() {
  const jail::Outcome outcome = co_await command_->Wait(0);
  death_ = Explain(outcome);
  never_started_ = outcome.kind == jail::Outcome::Kind::kNotStarted;
  // A forked child of a tool may still hold the lanes.
  for (Lane& lane : lanes_) lane.stream.HangUp();
}

Task<void> HostInterpreter::RelayOutput() {
  for (;;) {
    // The pause keeps a tool that prints without end from taking over the event loop.
    auto next = RelayAvailableOutput() ? loop_.After(0.001) : pipe_->WhenReadable();
    co_await next;
  }
}

bool HostInterpreter::RelayAvailableOutput() {
  char buffer[64 * 1024];
  const size_t count = pipe_->Read(buffer);
  unrelayed_.append(buffer, count);
  const std::string_view whole = WithoutCutEnd(unrelayed_);
  if (!whole.empty()) output_(WithoutNuls(whole));
  unrelayed_.erase(0, whole.size());
  return count > 0;
}

}  // namespace splox::toolhost
