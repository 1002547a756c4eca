#include "guest/init/init.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/descriptors.h"
#include "guest/init/children.h"
#include "guest/init/listeners.h"
#include "guest/init/oom_score.h"
#include "guest/init/set_id.h"
#include "guest/init/spawn.h"
#include "guest/init/worker.h"
#include "guest/tools/files/in_place.h"
#include "jail/process_table.h"
#include "jail/protocol/frames.pb.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/tools_version.h"
#include "jail/setup/privileges.h"

namespace splox::jail {
namespace {

class Init {
 public:
  Init(InitDescriptors& descriptors, Facts facts)
      : facts_(std::move(facts)),
        listener_(std::move(descriptors.listener)),
        set_id_(std::move(descriptors.set_id_calls)) {
    SetOomScoreOfInit();
    // Pid 1 calls listen, rather than the launcher, so that SO_PEERCRED shows pid 1 to whoever
    // connects.
    if (listener_.get() >= 0) Check(listen(listener_, 1), "listen for supervisors");
    ForkWorker(std::move(descriptors.first_worker));
    Greet(Fd(descriptors.supervisor));
    // If the supervisor has died, the next one may have looked for this sandbox already, and would
    // never learn of it.
    if (supervisor_.get() < 0) _exit(1);
  }

  void Serve() {
    while (supervisor_.get() >= 0 || listener_.get() >= 0) {
      pollfd events[] = {{children_, POLLIN},
                         {supervisor_, POLLIN},
                         {listener_, POLLIN},
                         {set_id_.listener(), POLLIN}};
      if (poll(events, std::size(events), -1) < 0) continue;
      if (events[1].revents != 0) TakeRequest();
      if (events[2].revents != 0) Greet(Fd(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)));
      if (events[3].revents != 0) set_id_.TakeCall();
      const Reaped reaped = ReapChildren(children_);
      if (reaped.none_left && stopping_) return;
      if (reaped.any_killed && HasUndoRecords()) ForkToUndoWrites();
    }
  }

 private:
  void Greet(Fd supervisor) {
    InitReport report;
    report.set_ready(true);
    *report.mutable_facts() = facts_;
    report.mutable_facts()->set_tools_version(kToolsVersion);
    if (SendFrame(supervisor, report)) supervisor_ = std::move(supervisor);
  }

  void TakeRequest() {
    InitRequest request;
    std::vector<Fd> attached;
    if (!ReceiveFrame(supervisor_, request, attached)) {
      supervisor_ = nullptr;
      if (stopping_) _exit(0);  // Nobody is left to end the grace period.
      if (ends_with_supervisor_) _exit(0);
    } else if (request.has_ends_with_supervisor()) {
      ends_with_supervisor_ = request.ends_with_supervisor();
    } else if (request.open_worker() && attached.size() == 1) {
      ForkWorker(std::move(attached[0]));
    } else if (request.hand_over_root() && attached.size() == 1) {
      const Fd root(open("/", O_PATH | O_CLOEXEC));
      HandOver(attached[0], {root});
    } else if (request.has_hand_over_listeners() && attached.size() == 1) {
      const auto sockets = gateway_listeners_.Arrange(request.hand_over_listeners());
      if (sockets) HandOver(attached[0], *sockets);
    } else if (request.hand_over_sockets() && attached.size() == 1) {
      const Fd four(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      const Fd six(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
      six.get() < 0 ? HandOver(attached[0], {four}) : HandOver(attached[0], {four, six});
    } else if (request.has_pids()) {
      ChangeProcessLimit(request.pids());
    } else if (request.stop()) {
      stopping_ = true;
      kill(-1, SIGTERM);
    }
  }

  // A session or a command has fixed its limit, and keeps it. A worker has not.
  static void ChangeProcessLimit(uint32_t pids) {
    rlimit own, other;
    getrlimit(RLIMIT_NPROC, &own);
    LimitProcessesOfUsers(0, pids);
    for (const auto& [parent, process] : ProcessesByParent()) {
      if (prlimit(process.pid, RLIMIT_NPROC, nullptr, &other) == 0 &&
          other.rlim_max == own.rlim_max)
        LimitProcessesOfUsers(process.pid, pids);
    }
  }

  static void HandOver(int socket, const std::vector<int>& fds) {
    SendWithDescriptors(socket, EncodeFrame(""), fds);
  }

  // The undo runs in a child. Pid 1 itself opens none of the sandbox's files, since any of them
  // could block it.
  static void ForkToUndoWrites() {
    if (fork() != 0) return;
    close_range(STDERR_FILENO + 1, ~0U, 0);
    try {
      RaiseOomScoreAboveInit();
    } catch (...) {
      _exit(1);  // The next call undoes the writes instead.
    }
    UndoInterruptedWritesOnceUnlocked();
    _exit(0);
  }

  static void ForkWorker(Fd socket) {
    const pid_t pid = fork();
    if (pid == 0) RunWorker(socket);
    if (pid > 0) return;
    const int error = errno;
    WorkerReply reply;
    reply.mutable_not_started()->set_message(ExplainForkFailure(error));
    reply.set_retired(true);
    SendFrame(socket, reply);
  }

  const Facts facts_;
  Fd supervisor_;
  Fd listener_;
  SetIdJudge set_id_;
  GatewayListeners gateway_listeners_;
  Fd children_ = WatchChildren();
  bool stopping_ = false;
  bool ends_with_supervisor_ = false;
};

}  // namespace

void RunInit(InitDescriptors descriptors, Facts facts) {
  prctl(PR_SET_NAME, "splox-init");
  Init(descriptors, std::move(facts)).Serve();
  _exit(0);  // The kernel kills the rest of the pid namespace.
}

}  // namespace splox::jail
