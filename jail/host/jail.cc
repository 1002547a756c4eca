#include "jail/host/jail.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "base/clock.h"
#include "base/descriptors.h"
#include "jail/process_tree.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr double kStartSeconds = 120;  // A disk may have a journal to replay.
constexpr double kStopGraceSeconds = 2;
constexpr double kFreezeSeconds = 20;
constexpr double kFreezePollSeconds = 0.0005;
constexpr double kPausedPollSeconds = 0.25;
constexpr double kSpareRoomSeconds = 5;
constexpr double kHandOverSeconds = 5;
constexpr size_t kMostNotices = 4;
constexpr uint32_t kProcessesOfACall = 3;  // A worker, a session and a shell.

Task<void> Reap(EventLoop& loop, pid_t child) {
  HostProcess process(loop, child);
  co_await process.WhenEnded();
}

}  // namespace

Jail::Jail(EventLoop& loop, Fd control, Cgroup cgroup, IdRanges::Claim ids, Limits limits)
    : loop_(loop),
      control_(loop, std::move(control)),
      cgroup_(std::move(cgroup)),
      ids_(std::move(ids)),
      limits_(limits) {}

kj::Promise<void> Jail::AwaitLaunch(pid_t launcher, Fd first_worker) {
  idle_worker_ = std::make_unique<FrameStream>(loop_, std::move(first_worker));
  return FinishStart(Reap(loop_, launcher).Promise().eagerlyEvaluate(nullptr));
}

kj::Promise<void> Jail::AwaitGreeting(pid_t init) {
  init_.emplace(loop_, init);
  // The last supervisor may have left the process limit raised.
  cgroup_.LimitProcesses(limits_.pids);
  return KeepThawed().Promise().exclusiveJoin(FinishStart(kj::READY_NOW).Promise());
}

// Keeps thawing the sandbox, because the last supervisor may have left it paused, and that
// supervisor's disk guard may pause it again. On cgroup v1 a frozen process neither answers nor
// dies.
Task<void> Jail::KeepThawed() {
  for (;;) {
    Thaw();
    co_await loop_.After(kPausedPollSeconds);
  }
}

Task<void> Jail::FinishStart(kj::Promise<void> launcher_ended) {
  auto too_slow = loop_.After(kStartSeconds).then([] { return std::string("it took too long"); });
  const std::string failure = co_await AwaitReady().Promise().exclusiveJoin(kj::mv(too_slow));
  ended_ = AwaitEnd(kj::mv(launcher_ended)).Promise().fork();
  loop_.Detach(ended_.addBranch().attach(kj::addRef(*this)));
  if (failure.empty()) co_return;
  Kill();
  co_await WhenEnded();
  Fail("the sandbox did not start: " + failure);
}

Task<std::string> Jail::AwaitReady() {
  for (InitReport report; !report.ready();) {
    const auto frame = co_await control_.Receive();
    if (!frame || !report.ParseFromString(*frame)) co_return "splox-jail ended without a word";
    if (report.has_failure()) co_return report.failure();
    if (report.has_pid() && !init_) init_.emplace(loop_, report.pid());
    if (report.has_disk_device()) disk_device_ = report.disk_device();
    facts_ = report.facts();
  }
  co_return "";
}

Task<void> Jail::AwaitEnd(kj::Promise<void> launcher_ended) {
  if (init_) co_await init_->WhenEnded();
  alive_ = false;
  idle_worker_ = nullptr;
  // The timer must not fire later, since the next start has a cgroup of the same name.
  room_taken_back_ = nullptr;
  co_await launcher_ended;
  auto remove = [directories = cgroup_.Directories()] { RemoveCgroups(directories); };
  co_await loop_.OnThread(std::move(remove));
}

std::unique_ptr<FrameStream> Jail::TakeWorker() {
  if (auto worker = std::move(idle_worker_); worker && worker->IsIdle()) return worker;
  SocketPair sockets = MakeSocketPair();
  InitRequest request;
  request.set_open_worker(true);
  std::vector<Fd> attached;
  attached.push_back(std::move(sockets.theirs));
  control_.Send(EncodeFrame(request), std::move(attached));
  return std::make_unique<FrameStream>(loop_, std::move(sockets.ours));
}

void Jail::ReturnWorker(std::unique_ptr<FrameStream> worker) {
  if (alive_) idle_worker_ = std::move(worker);
}

bool Jail::MakeRoomIfFull() {
  const uint32_t processes = cgroup_.ReadUsage().processes;
  if (processes + kProcessesOfACall <= limits_.pids) return false;
  // RLIMIT_NPROC lets the user have as many as the limit, and a worker may stay behind for each.
  cgroup_.LimitProcesses(std::min(processes, 2 * limits_.pids) + kSpareProcesses);
  has_spare_room_ = true;
  const auto take_back = [this] {
    cgroup_.LimitProcesses(limits_.pids);
    has_spare_room_ = false;
  };
  room_taken_back_ = loop_.After(kSpareRoomSeconds).then(take_back).eagerlyEvaluate(nullptr);
  return true;
}

Task<void> Jail::ChangeLimits(Limits limits) {
  auto change = [cgroup = cgroup_, from = limits_, limits] { cgroup.ChangeLimits(from, limits); };
  co_await loop_.OnThread(std::move(change));
  if (std::exchange(limits_, limits).pids == limits.pids) co_return;
  InitRequest request;
  request.set_pids(limits.pids);
  control_.Send(EncodeFrame(request));
  idle_worker_ = nullptr;  // The next worker starts after pid 1 has read that request.
}

Usage Jail::ReadUsage() const {
  const bool counted = cgroup_.Has("memory") && cgroup_.Has("cpuacct") && cgroup_.Has("pids");
  return counted ? cgroup_.ReadUsage() : MeasureProcessTree(pid());
}

Task<Fd> Jail::AskToHandOver(InitRequest request) {
  SocketPair sockets = MakeSocketPair();
  std::vector<Fd> attached;
  attached.push_back(std::move(sockets.theirs));
  control_.Send(EncodeFrame(request), std::move(attached));
  if (!paused()) {
    using Observer = kj::UnixEventPort::FdObserver;
    Observer arrived(loop_.port(), sockets.ours, Observer::OBSERVE_READ);
    co_await loop_.Within(kHandOverSeconds, arrived.whenBecomesReadable());
    if (char first; recv(sockets.ours, &first, 1, MSG_PEEK | MSG_DONTWAIT) == 0) co_return Fd();
  }
  co_return std::move(sockets.ours);
}

void Jail::Notify(std::string message) {
  notices_[std::move(message)] = Now();
  if (notices_.size() <= kMostNotices) return;
  notices_.erase(
      std::ranges::min_element(notices_, {}, [](auto& notice) { return notice.second; }));
}

std::vector<std::string> Jail::NoticesSince(int64_t time) const {
  std::vector<std::string> messages;
  for (const auto& [message, made_at] : notices_) {
    if (made_at >= time) messages.push_back(message);
  }
  return messages;
}

int64_t Jail::Now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

bool Jail::Made(int connection, uid_t peer) const {
  if (first_host_id() != geteuid()) return peer - first_host_id() < kIdsPerSandbox;
  // Without root, all sandboxes have our uid. But an accepted socket is in the network namespace of
  // its peer, and unlike a pid, that namespace's cookie is never reused.
  return NetworkOf(connection) == facts_.network();
}

Task<void> Jail::Pause() {
  const bool has_freezer = cgroup_.Has("freezer");
  if (has_freezer) cgroup_.Freeze();
  paused_at_ = RunningSeconds();
  const auto is_still = [&] { return has_freezer ? cgroup_.IsFrozen() : StopProcessTree(pid()); };
  for (double waited = 0; alive_ && paused_at_ && !is_still(); waited += kFreezePollSeconds) {
    if (waited > kFreezeSeconds) {
      Resume();
      Fail("the sandbox did not pause: one of its processes is stuck in the kernel");
    }
    co_await loop_.After(kFreezePollSeconds);
  }
}

void Jail::Resume() {
  const std::optional<double> paused_at = std::exchange(paused_at_, std::nullopt);
  if (!paused_at) return;
  paused_seconds_ += RunningSeconds() - *paused_at;
  Thaw();
}

void Jail::Thaw() {
  if (cgroup_.Has("freezer")) {
    cgroup_.Thaw();
  } else if (alive_) {
    ContinueProcessTree(pid());
  }
}

double Jail::RunningSeconds() const {
  return paused_at_.value_or(SteadySeconds() - paused_seconds_);
}

Task<void> Jail::AfterRunning(double seconds) {
  for (const double due = RunningSeconds() + seconds; seconds > 0;
       seconds = due - RunningSeconds()) {
    if (paused_at_) seconds = std::max(seconds, kPausedPollSeconds);
    co_await loop_.After(seconds);
  }
}

void Jail::EndWithSupervisor(bool ends) {
  InitRequest request;
  request.set_ends_with_supervisor(ends);
  control_.Send(EncodeFrame(request));
}

Task<void> Jail::Stop() {
  Resume();
  alive_ = false;
  idle_worker_ = nullptr;
  InitRequest request;
  request.set_stop(true);
  control_.Send(EncodeFrame(request));
  if (co_await loop_.Within(kStopGraceSeconds, WhenEnded())) co_return;
  Kill();
  co_await WhenEnded().exclusiveJoin(KeepThawed().Promise());
}

void Jail::Kill() {
  alive_ = false;
  if (init_) init_->Kill();
  Resume();  // On cgroup v1 a frozen process does not die.
}

}  // namespace splox::jail
