#include "base/host_program.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/descriptors.h"
#include "base/exec_prelude.h"
#include "base/host_root.h"

namespace splox {
namespace {

bool GiveUpPrivileges(uint32_t user, uint32_t group) {
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && BecomeUser(user, group);
}

// The CLI also runs on kernels before 5.11, which cannot mark all descriptors in one call.
bool PassOnly(std::span<int> fds) {
  if (ArrangeDescriptors(fds)) return true;
  if (errno != ENOSYS && errno != EINVAL) return false;
  for (int fd = static_cast<int>(fds.size()), end = getdtablesize(); fd < end; ++fd) {
    fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
  return true;
}

[[gnu::noinline]] pid_t ForkProgram(HostProgram& program, char** argv, char** env,
                                    volatile bool& failed) {
  const pid_t pid = vfork();
  if (pid != 0) return pid;
  ResetSignalHandlers();
  UnblockSignals();
  const bool is_by_path = program.executable == HostProgram::kByPath;
  const int executable =
      is_by_path ? AT_FDCWD : fcntl(program.executable, F_DUPFD_CLOEXEC, program.fds.size());
  const bool has_session = program.own == HostProgram::Own::kSession;
  if ((has_session ? setsid() : setpgid(0, 0)) >= 0 && PassOnly(program.fds) &&
      (program.directory == nullptr || chdir(program.directory) == 0) &&
      (!program.user || GiveUpPrivileges(*program.user, program.group.value_or(*program.user)))) {
    syscall(SYS_execveat, executable, is_by_path ? argv[0] : "", argv, env, AT_EMPTY_PATH);
  }
  failed = true;
  _exit(127);
}

}  // namespace

Fd FindSystemProgram(const std::string& name, const char* package) {
  for (const char* directory : {"/usr/sbin/", "/usr/bin/", "/sbin/", "/bin/"}) {
    Fd found(open((directory + name).c_str(), O_PATH | O_CLOEXEC));
    if (found.get() >= 0) return found;
  }
  Fail("the node needs " + name + ". Install the package " + package + ".");
}

pid_t StartHostProgram(HostProgram program) {
  if (program.user && !IsHostRoot()) program.user.reset();
  std::vector<char*> argv = ExecArray(program.argv);
  std::vector<char*> env = ExecArray(program.env);
  volatile bool failed = false;
  const pid_t pid = Check(ForkProgram(program, argv.data(), env.data(), failed), "start", argv[0]);
  if (!failed) return pid;
  const int error = errno;
  waitpid(pid, nullptr, 0);
  errno = error;
  FailWithErrno("run", argv[0]);
}

std::string RunHostProgram(int executable, const std::vector<std::string>& argv,
                           std::vector<int> more_fds) {
  const Fd null = Open("/dev/null", O_RDONLY);
  Pipe output = MakePipe();
  more_fds.insert(more_fds.begin(), {null, output.write, output.write});
  const pid_t pid = StartHostProgram({executable, argv, {}, std::move(more_fds)});
  output.write = nullptr;
  std::string said = ReadAll(output.read).value_or("");
  int status;
  Check(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)), "wait for", argv[0]);
  if (status != 0) Fail(argv[0] + " failed: " + said);
  return said;
}

void RunSystemProgram(const std::vector<std::string>& argv, const char* package,
                      std::vector<int> more_fds) {
  RunHostProgram(FindSystemProgram(argv[0], package), argv, std::move(more_fds));
}

void RemoveUntrustedTree(const std::string& path) {
  if (access(path.c_str(), F_OK) < 0) return;
  if (!IsHostRoot()) RunSystemProgram({"chmod", "-R", "u+rwX", "--", path}, "coreutils");
  RunSystemProgram({"rm", "-rf", "--one-file-system", "--", path}, "coreutils");
}

Fd TryOpenProcess(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

}  // namespace splox
