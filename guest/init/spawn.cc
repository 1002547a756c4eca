#include "guest/init/spawn.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/errors.h"
#include "base/exec_prelude.h"
#include "base/split.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr size_t kMaxArgumentBytes = 128 * 1024 - 1;  // The kernel's MAX_ARG_STRLEN.
static_assert(kMaxScriptBytes <= 9 * kMaxArgumentBytes);

// A script that is too long for one argument is split into several, which the shell joins again.
// The word "bash" after the script is $0. Where the script is one argument, argv[0] is the full
// path, or bash would search PATH for itself.
std::vector<std::string> ShellArguments(const std::string& script) {
  if (script.size() <= kMaxArgumentBytes) return {"/bin/bash", "-c", "--", script, "bash"};
  std::vector<std::string> argv{"bash", "-c", R"(eval "set --; $1$2$3$4$5$6$7$8$9")", "bash"};
  for (size_t at = 0; at < script.size(); at += kMaxArgumentBytes) {
    argv.push_back(script.substr(at, kMaxArgumentBytes));
  }
  return argv;
}

// A script is part of its shell's command line, so `pkill -f server; ./server` would kill that
// shell. A script that may search the process list is therefore passed in a variable. Others are
// not, since under `eval` the shell words its errors differently and does not exec a last command.
constexpr std::string_view kProcessSearches[] = {"pgrep", "pkill",  "ps",
                                                 "top",   "psutil", "cmdline"};
constexpr char kScriptVariable[] = "SPLOX_SCRIPT=";
constexpr char kRunScriptVariable[] = R"(_text=$SPLOX_SCRIPT; unset SPLOX_SCRIPT; eval "$_text")";

bool SearchesProcesses(const std::string& script) {
  if (script.size() + sizeof kScriptVariable > kMaxArgumentBytes) return false;
  return std::ranges::any_of(SplitWords(script, " \t\n;|&()`'\"/.,"), [](const std::string& word) {
    return std::ranges::count(kProcessSearches, word) > 0;
  });
}

std::vector<std::string> VariablesOfLogin(const Exec& exec, const Login& login) {
  std::vector<std::string> added{"HOME=" + login.home, "USER=" + login.name,
                                 "LOGNAME=" + login.name};
  std::erase_if(added, [&](const std::string& entry) {
    const std::string_view name(entry.data(), entry.find('=') + 1);
    return std::ranges::any_of(exec.env(), [&](auto& given) { return given.starts_with(name); });
  });
  return added;
}

enum class Step { kNone, kPrepare, kEnterDirectory, kExec };

// Returns only if a step fails, with that step.
Step BecomeCommand(const Exec& exec, const Login& login, std::span<int> fds, char** argv) {
  if (setsid() < 0 || !ArrangeDescriptors(fds)) return Step::kPrepare;
  if (exec.has_terminal() && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0) return Step::kPrepare;
  if (!HasOnlyUser() && !BecomeUser(login.uid, login.gid, login.groups)) return Step::kPrepare;
  // This comes after the change of user, which would otherwise make exec fail at the process limit.
  if (!exec.of_session() && !GiveUpSpareProcesses()) return Step::kPrepare;
  if (chdir(exec.cwd().c_str()) < 0) return Step::kEnterDirectory;
  UnblockSignals();
  if (exec.argv_size() > 0) {
    execvp(argv[0], argv);
  } else if (execv("/bin/bash", argv) < 0 && errno == ENOENT) {
    argv[0] = argv[exec.script().size() <= kMaxArgumentBytes ? 4 : 3] = const_cast<char*>("sh");
    execv("/bin/sh", argv);
  }
  return Step::kExec;
}

// The child runs on this stack frame, and reports through `failed` and errno.
[[gnu::noinline]] pid_t ForkCommand(const Exec& exec, const Login& login, std::span<int> fds,
                                    char** argv, volatile Step& failed) {
  const pid_t pid = vfork();
  if (pid != 0) return pid;
  failed = BecomeCommand(exec, login, fds, argv);
  _exit(127);
}

}  // namespace

std::string ExplainForkFailure(int error) {
  if (error == EAGAIN) return "cannot start a process: too many processes";
  return std::string("cannot start a process: ") + strerror(error);
}

bool GiveUpSpareProcesses() {
  rlimit limit;
  if (getrlimit(RLIMIT_NPROC, &limit) < 0) return false;
  limit.rlim_cur -= std::min<rlim_t>(limit.rlim_cur, kSpareProcesses);
  limit.rlim_max = limit.rlim_cur;
  return setrlimit(RLIMIT_NPROC, &limit) == 0;
}

std::variant<pid_t, NotStarted> Spawn(const Exec& exec, std::vector<int> fds) {
  const Login login = ChooseLogin(exec.account(), exec.root());
  std::vector<std::string> shell, added;
  if (!exec.account().empty()) added = VariablesOfLogin(exec, login);
  const bool is_script = exec.argv_size() == 0;
  const bool is_hidden = is_script && SearchesProcesses(exec.script());
  if (is_script) shell = ShellArguments(is_hidden ? kRunScriptVariable : exec.script());
  if (is_hidden) added.push_back(kScriptVariable + exec.script());
  std::vector<char*> argv = is_script ? ExecArray(shell) : ExecArray(exec.argv());
  std::vector<char*> env = ExecArray(exec.env());
  for (std::string& entry : added) env.insert(env.end() - 1, entry.data());

  char** const own_environment = std::exchange(environ, env.data());  // For execvp's PATH.
  volatile Step failed = Step::kNone;
  const pid_t pid = ForkCommand(exec, login, fds, argv.data(), failed);
  const int error = errno;
  environ = own_environment;
  // The child's change of user reset this flag, which belongs to the memory that vfork shared.
  prctl(PR_SET_DUMPABLE, 0);
  if (pid > 0 && failed == Step::kNone) return pid;

  NotStarted failure;
  if (pid > 0) waitpid(pid, nullptr, 0);
  if (pid < 0 || error == EAGAIN) {
    failure.set_message(ExplainForkFailure(error));
    return failure;
  }
  const std::string action = failed == Step::kEnterDirectory ? "enter the directory " + exec.cwd()
                                                             : std::string("run ") + argv[0];
  failure.set_message("cannot " + action + ": " + strerror(error));
  failure.set_not_found(failed == Step::kExec && error == ENOENT);
  return failure;
}

pid_t SpawnOrFail(const Exec& exec, std::vector<int> fds) {
  const auto spawned = Spawn(exec, std::move(fds));
  if (const auto* failure = std::get_if<NotStarted>(&spawned)) Fail(failure->message());
  return std::get<pid_t>(spawned);
}

void SetVariable(Exec& exec, const std::string& entry) {
  const std::string_view prefix(entry.data(), entry.find('=') + 1);
  for (std::string& existing : *exec.mutable_env()) {
    if (!existing.starts_with(prefix)) continue;
    existing = entry;
    return;
  }
  exec.add_env(entry);
}

}  // namespace splox::jail
