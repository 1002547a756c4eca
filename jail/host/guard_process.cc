#include "jail/host/guard_process.h"

#include <fcntl.h>

#include <algorithm>

#include "base/descriptors.h"
#include "jail/guard/guard.h"

namespace splox::jail {
namespace {

constexpr double kGuardRestartSeconds = 0.05;

// The pid of a guard other than `own`, or else zero.
pid_t FindOtherGuard(int directory, pid_t own) {
  // A length of zero reaches to the end.
  for (const auto& [start, length] : {std::pair(0, own), std::pair(own + 1, 0)}) {
    struct flock lock {
      .l_type = F_WRLCK, .l_start = start, .l_len = length
    };
    Check(fcntl(directory, F_GETLK, &lock), "look for an earlier disk guard");
    if (lock.l_type != F_UNLCK && lock.l_pid > 0) return lock.l_pid;
  }
  return 0;
}

}  // namespace

void GuardProcess::Watch(Jail& jail, const std::string& device, int store, Listener listener,
                         const std::string& place) {
  store_ = store;
  if (!process_) {
    Start();
    reading_reports_ = ReadReports().Promise().fork();
    loop_.Detach(reading_reports_.addBranch());
  }
  const pid_t pid = jail.pid();
  const bool is_known = watched_.contains(pid) && watched_.at(pid).jail == &jail;
  if (!is_known) watched_.insert_or_assign(pid, Watched{&jail, {}, std::move(listener)});
  Watched& watched = watched_.at(pid);
  GuardRequest& request = watched.requests.emplace_back();
  request.set_pid(pid);
  request.set_place(place);
  request.set_device(device);
  request.set_node_cgroup(jailer_.cgroup_name());
  request.set_may_pause(static_cast<bool>(watched.listener.on_paused));
  stream_->Send(EncodeFrame(request));
  if (is_known) return;
  auto forget = [this, pid, ended = &jail] {
    if (watched_.contains(pid) && watched_.at(pid).jail == ended) watched_.erase(pid);
  };
  loop_.Detach(jail.WhenEnded().then(std::move(forget)).attach(kj::addRef(jail)));
}

void GuardProcess::Start() {
  SocketPair sockets = MakeSocketPair();
  const Fd null = Open("/dev/null", O_WRONLY), directory = Open(directory_, O_RDONLY | O_DIRECTORY);
  const pid_t pid = StartHostProgram({jailer_.program(),
                                      {"splox-jail", "guard", std::to_string(levels_.reserve)},
                                      {},
                                      {sockets.theirs, null, null, directory, store_}});
  process_.emplace(loop_, pid);
  stream_.emplace(loop_, std::move(sockets.ours));
  for (const auto& [sandbox, watched] : watched_) {
    for (const GuardRequest& request : watched.requests) stream_->Send(EncodeFrame(request));
  }
}

Task<void> GuardProcess::ReadReports() {
  for (;;) {
    while (const auto frame = co_await stream_->Receive()) {
      GuardReport report;
      if (report.ParseFromString(*frame)) HandleReport(report);
    }
    co_await process_->WhenEnded();
    if (is_ending_) co_return;
    on_report(0);
    on_warning("the disk guard has died, and is started again");
    for (bool started = false; !started;) {
      co_await loop_.After(kGuardRestartSeconds);
      if (is_ending_) co_return;
      started = kj::runCatchingExceptions([this] { Start(); }) == nullptr;
    }
    FindUnreportedPauses();
  }
}

void GuardProcess::HandleReport(const GuardReport& report) {
  if (!report.warning().empty()) on_warning("the disk guard says: " + report.warning());
  // Each callback is copied before the call, since it may end its sandbox.
  if (const auto found = watched_.find(report.paused()); found != watched_.end()) {
    std::function(found->second.listener.on_paused)();
  }
  if (const auto found = watched_.find(report.has_errors()); found != watched_.end()) {
    std::function(found->second.listener.on_errors)();
  }
  on_report(report.unwritten_bytes());
}

// A guard may have paused sandboxes and died before reporting that.
void GuardProcess::FindUnreportedPauses() {
  for (const auto& [pid, watched] : std::map(watched_)) {
    const Jail& jail = *watched.jail;
    if (watched.listener.on_paused && !jail.paused() && jail.cgroup().IsFreezing()) {
      watched.listener.on_paused();
    }
  }
}

Task<void> GuardProcess::EndEarlierGuards() {
  if (!std::filesystem::exists(directory_)) co_return;
  const Fd directory = Open(directory_, O_RDONLY | O_DIRECTORY);
  while (const pid_t pid = FindOtherGuard(directory, process_ ? process_->pid() : 0)) {
    std::optional<HostProcess> earlier;
    // The guard may have ended meanwhile. The second lookup confirms that the pid is still the
    // guard's.
    if (kj::runCatchingExceptions([&] { earlier.emplace(loop_, pid); }) != nullptr) continue;
    if (FindOtherGuard(directory, process_ ? process_->pid() : 0) != pid) continue;
    earlier->Kill();
    co_await earlier->WhenEnded();
  }
  FindUnreportedPauses();
}

Task<void> GuardProcess::EndIfIdle() {
  const auto is_alive = [](const auto& entry) { return entry.second.jail->alive(); };
  if (!process_ || std::ranges::any_of(watched_, is_alive)) co_return;
  is_ending_ = true;
  process_->Kill();
  co_await reading_reports_.addBranch();
}

}  // namespace splox::jail
