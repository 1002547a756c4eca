#include "guest/sudo/sudo.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "base/errors.h"
#include "base/exec_prelude.h"
#include "guest/sudo/options.h"
#include "guest/sudo/relay.h"
#include "guest/sudo/request.h"
#include "jail/protocol/accounts.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/sudo_places.h"

namespace splox::jail {
namespace {

// Even without -E, the command gets the caller's language, terminal and proxy.
constexpr const char* kAlwaysKept[] = {
    "LANG",       "LANGUAGE", "LC_*",      "TZ",      "TERM",    "COLORTERM",      "DISPLAY",
    "XAUTHORITY", "PAGER",    "GIT_PAGER", "*_proxy", "*_PROXY", "DEBIAN_FRONTEND"};

// sudo marks a number with "#".
std::string WithoutHash(const std::string& name) { return name.substr(name.starts_with('#')); }

bool IsKept(const SudoOptions& options, const std::string& name) {
  const auto matches = [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; };
  return (options.keeps_all_variables && name != "PATH") ||
         std::ranges::count(options.kept_variables, name) > 0 ||
         std::ranges::any_of(kAlwaysKept, matches);
}

std::map<std::string, std::string> VariablesFor(const SudoOptions& options, const Account& target) {
  std::map<std::string, std::string> variables = options.assignments;
  // The first value that a variable gets here wins.
  variables.insert({{"USER", target.name}, {"LOGNAME", target.name}});
  if (options.sets_home || options.login) variables.emplace("HOME", target.home);
  if (getuid() != 0 || getenv("SUDO_USER") == nullptr) {
    variables.insert({{"SUDO_USER", Accounts::InOwnRoot().FindUser(std::to_string(getuid())).name},
                      {"SUDO_UID", std::to_string(getuid())},
                      {"SUDO_GID", std::to_string(getgid())}});
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, strcspn(*entry, "="));
    const char* value = getenv(name.c_str());
    if (value != nullptr && IsKept(options, name)) variables.emplace(name, value);
  }
  variables.insert({{"HOME", target.home}, {"SHELL", target.shell}});
  return variables;
}

// The shell of -i and -s gets the words as they are, except that it expands variables.
std::string ScriptForShell(const std::vector<std::string>& words) {
  std::string script;
  for (const std::string& word : words) {
    if (!script.empty()) script += ' ';
    if (word.empty()) script += "''";
    for (const char byte : word) {
      if (byte == '\n') {
        script += "'\n'";
        continue;
      }
      if (strchr("\t !\"#&'()*;<>?[\\]`{|}~", byte) != nullptr) script += '\\';
      script += byte;
    }
  }
  return script;
}

SudoCommand PlanCommand(const SudoOptions& options, const Account& target) {
  namespace fs = std::filesystem;
  std::error_code missing;
  fs::path directory = fs::current_path(missing);
  if (options.login && fs::exists(target.home, missing)) directory = target.home;
  if (directory.empty()) directory = "/";
  if (!options.directory.empty()) directory /= options.directory;
  SudoCommand command{options.command, directory, VariablesFor(options, target)};
  if (!options.login && !options.shell) return command;
  const char* own_shell = options.shell ? getenv("SHELL") : nullptr;
  command.argv = {own_shell != nullptr ? own_shell : target.shell};
  if (options.login) command.argv.emplace_back("-l");
  if (!options.command.empty()) {
    command.argv.insert(command.argv.end(), {"-c", ScriptForShell(options.command)});
  }
  return command;
}

// No request is needed if the caller is root, which can become anyone, or if the caller stays the
// same user.
[[noreturn]] void RunWithoutRequest(const SudoCommand& command, const Account& target, gid_t gid) {
  for (const auto& [name, value] : command.variables) setenv(name.c_str(), value.c_str(), 1);
  Check(chdir(command.directory.c_str()), "enter the directory", command.directory);
  if (getuid() == 0) {
    std::vector<gid_t> groups = Accounts::InOwnRoot().GroupsOf(target);
    groups.push_back(target.gid);
    Check(setgroups(groups.size(), groups.data()), "take the groups of", target.name);
    Check(setgid(gid), "take the group of", target.name);
    Check(setuid(target.uid), "become", target.name);
  }
  execvp(command.argv[0].c_str(), ExecArray(command.argv).data());
  FailWithErrno("run", command.argv[0]);
}

// Ends sudo with the signal that ended the command, so that the caller's shell sees the
// interruption.
int EndLike(int status) {
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    UnblockSignals();
    raise(WTERMSIG(status));
  }
  return ShellStatus(status);
}

int Sudo(const SudoOptions& options) {
  if (!options.answer.empty()) return fputs(options.answer.c_str(), stdout) < 0 ? 1 : 0;
  const Accounts accounts = Accounts::InOwnRoot();
  const Account target = accounts.FindUser(WithoutHash(options.user));
  const gid_t gid =
      options.group.empty() ? target.gid : accounts.FindGroup(WithoutHash(options.group));
  SudoCommand command = PlanCommand(options, target);
  if (command.argv.empty()) return 0;
  if (getuid() == 0 || (getuid() == target.uid && getgid() == gid)) {
    RunWithoutRequest(command, target, gid);
  }
  // The node runs commands only as root. So for another target, it runs this program again as root,
  // which then switches to the target.
  if (target.uid != 0 || gid != 0) {
    command.argv.insert(command.argv.begin(), {kSudoProgram, "-E", "-u", target.name, "-g",
                                               "#" + std::to_string(gid), "--"});
  }
  const bool on_terminal = IsInteractive();
  return EndLike(RelayToKeeper(RequestRoot(command, on_terminal), on_terminal));
}

}  // namespace

int RunSudo(int argc, char** argv) {
  // A socket must not take the number of a stream that the caller has closed.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  try {
    return Sudo(ParseSudoOptions(argc, argv));
  } catch (...) {
    const std::string why = CurrentFailure();
    fprintf(stderr, "sudo: %s%s", why.c_str(), why.ends_with('\n') ? "" : "\n");
    return 1;
  }
}

}  // namespace splox::jail
