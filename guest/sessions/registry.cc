#include "guest/sessions/registry.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/descriptors.h"
#include "guest/init/children.h"
#include "guest/init/spawn.h"
#include "jail/protocol/framing.h"

namespace splox::jail {
namespace {

namespace fs = std::filesystem;

// In /dev, which starts empty with each start of the sandbox and is not on its disk.
const std::string kSessions = "/dev/.sessions/";
constexpr int kListener = 3;

Fd SocketTo(const std::string& name, decltype(connect)* attach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  (kSessions + name + "/socket").copy(address.sun_path, sizeof address.sun_path - 1);
  Fd fd = CheckFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  if (attach(fd, reinterpret_cast<sockaddr*>(&address), sizeof address) < 0) return {};
  return fd;
}

Fd WatchTermination() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  return CheckFd(signalfd(-1, &signals, SFD_CLOEXEC), "watch for SIGTERM");
}

Fd ListenAs(const std::string& name) {
  const std::string directory = kSessions + name;
  Check(mkdir(directory.c_str(), 0711), "make", directory);
  Fd listener = SocketTo(name, bind);
  Check(listen(listener, SOMAXCONN), "listen in", directory);
  return listener;
}

Session SessionOn(Fd listener, const std::string& name, bool had_predecessor) {
  prctl(PR_SET_NAME, "splox-session");
  return {name,
          kSessions + name,
          had_predecessor,
          std::move(listener),
          WatchChildren(),
          WatchTermination()};
}

[[noreturn]] void BecomeSession(const std::string& name, bool had_predecessor, int listener,
                                const std::function<void(Session&)>& serve) {
  dup2(listener, kListener);
  close_range(kListener + 1, ~0U, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  GiveUpSpareProcesses();
  try {
    Session session = SessionOn(Fd(kListener), name, had_predecessor);
    serve(session);
    _exit(0);
  } catch (...) {
    _exit(1);
  }
}

}  // namespace

Fd Session::Accept(ToolCall& request) const {
  Fd caller(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
  std::vector<Fd> attached;
  if (!ReceiveFrame(caller, request, attached) || HasLeft(caller)) return {};
  return caller;
}

void Session::RemoveDirectory() const { fs::remove_all(directory); }

Registry::Registry() {
  mkdir(kSessions.c_str(), 0711);
  lock_ = Open(kSessions, O_RDONLY | O_DIRECTORY);
  Check(flock(lock_, LOCK_EX), "lock", kSessions);
}

// Unlocks explicitly, because a session that was just forked may not have closed its copy of the
// descriptor yet.
Registry::~Registry() noexcept { flock(lock_, LOCK_UN); }

std::vector<std::string> Registry::Names(const std::string& prefix) const {
  std::vector<std::string> names;
  for (const fs::path& path : fs::directory_iterator(kSessions)) {
    const std::string name = path.filename();
    if (name.starts_with(prefix)) names.push_back(name.substr(prefix.size()));
  }
  return names;
}

Fd Registry::Start(const std::string& name, const std::function<void(Session&)>& serve) {
  const std::string directory = kSessions + name;
  const bool had_predecessor = fs::remove_all(directory) > 0;
  const Fd listener = ListenAs(name);
  Fd connection = ConnectToSession(name);
  // CLONE_PARENT, because a child of the worker would count among the descendants of the worker's
  // next command.
  const long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
  if (pid == 0) BecomeSession(name, had_predecessor, listener, serve);
  if (pid > 0) return connection;
  const std::string failure = ExplainForkFailure(errno);
  if (!had_predecessor) fs::remove_all(directory);
  Fail(failure);
}

Session Registry::Join(const std::string& name) { return SessionOn(ListenAs(name), name, false); }

bool HasLeft(int caller) {
  pollfd left{caller, POLLIN};
  return poll(&left, 1, 0) != 0;
}

Fd ConnectToSession(const std::string& name) { return SocketTo(name, connect); }

ToolAnswer AskSession(Call& call, int connection, const ToolCall& request) {
  SendFrame(connection, request);
  for (;;) {
    call.Await(connection, POLLIN);
    ToolAnswer answer;
    std::vector<Fd> attached;
    if (!ReceiveFrame(connection, answer, attached)) {
      Fail("the process that kept this job, shell, terminal or context was killed during the call");
    }
    if (!answer.has_output()) return answer;
    call.Report(std::move(*answer.mutable_output()));
  }
}

Result TellSession(Call& call, const std::string& name, const Result& arguments) {
  ToolCall request;
  request.set_arguments(arguments.dump());
  request.set_run(call.request().run());
  const Fd connection = ConnectToSession(name);
  try {
    return connection.get() < 0 ? Result()
                                : Result::parse(AskSession(call, connection, request).result());
  } catch (...) {
    return nullptr;
  }
}

}  // namespace splox::jail
