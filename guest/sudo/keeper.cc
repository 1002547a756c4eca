#include "guest/sudo/keeper.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <optional>

#include "guest/init/children.h"
#include "guest/init/spawn.h"
#include "guest/sessions/deadline.h"
#include "guest/sudo/rendezvous.h"
#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr int kSudoSocket = 3;

pid_t StartOnStreamsOfSudo(const Call& call) {
  WorkerRequest first;
  std::vector<Fd> streams;
  if (!ReceiveFrame(kSudoSocket, first, streams) || streams.size() != 3) _exit(0);
  Exec exec;
  exec.set_script(call["command"].get<std::string>());
  exec.set_root(call.as_root());
  exec.set_cwd(call["cwd"].is_null() ? OwnLogin().workdir : call.Path("cwd"));
  *exec.mutable_env() = call.request().env();
  if (call["terminal"] == true) exec.mutable_terminal();
  umask(call["umask"].get<mode_t>());
  return SpawnOrFail(exec, {streams[0], streams[1], streams[2]});
}

// Returns the command's status, as from waitpid.
int KeepCommand(const Call& call) {
  const Fd children = WatchChildren();
  const pid_t pid = StartOnStreamsOfSudo(call);
  std::optional<Deadline> deadline;
  if (!call["timeout"].is_null()) deadline.emplace(call["timeout"].get<double>());
  while (!deadline || !deadline->passed()) {
    pollfd events[] = {{children, POLLIN}, {kSudoSocket, POLLIN}};
    poll(events, std::size(events), deadline ? deadline->milliseconds_to_wait() : -1);
    if (const auto status = ReapChildren(children, pid).status) return *status;
    if (events[1].revents == 0) continue;
    WorkerRequest request;
    std::vector<Fd> attached;
    if (!ReceiveFrame(kSudoSocket, request, attached)) break;
    kill(-pid, request.signal());
  }
  KillDescendants();
  return W_EXITCODE(kTimeoutCode, 0);
}

[[noreturn]] void BecomeKeeper(const Call& call, int sudo) {
  dup2(sudo, kSudoSocket);
  close_range(kSudoSocket + 1, ~0U, 0);
  prctl(PR_SET_NAME, "splox-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  WorkerReply reply;
  try {
    const int status = KeepCommand(call);
    reply.mutable_ended()->set_wait_status(status);
  } catch (...) {
    reply.mutable_not_started()->set_message(CurrentFailure());
  }
  SendFrame(kSudoSocket, reply);
  _exit(0);
}

}  // namespace

ToolAnswer StartSudoKeeper(Call& call) {
  // Even if a hook has changed the command's user, because sudo trusts only a keeper that is root.
  RequireRootUser();
  const Fd sudo = AttachToRendezvous(call["rendezvous"], connect);
  // CLONE_PARENT, because a child of the worker would count among the descendants of the worker's
  // next command.
  const long pid = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
  if (pid == 0) BecomeKeeper(call, sudo);
  if (pid < 0) Fail(ExplainForkFailure(errno));
  return AnswerWith([] { return Result(); });
}

}  // namespace splox::jail
