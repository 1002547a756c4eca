#include "supervisor/git/host_git.h"

#include <fcntl.h>
#include <kj/encoding.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/config_advice.h"
#include "base/host_process.h"
#include "base/host_root.h"
#include "jail/mount_api.h"
#include "supervisor/config/git_address.h"

namespace splox::git {
namespace {

namespace fs = std::filesystem;

// Git's directories are mounted here, because git's user may not enter the state directory.
constexpr char kView[] = "/run/splox-node.git";
constexpr char kHomeInView[] = "/run/splox-node.git/home";
constexpr char kLocalRemote[] = "/run/splox-node.git/remote";
constexpr size_t kMostOutputBytes = 16 << 20, kKeptErrorBytes = 4096;
constexpr int kMomentMilliseconds = 20, kGraceMilliseconds = 2000;

const Words kEnvironment = {"PATH=/usr/bin:/bin",    "LC_ALL=C",
                            "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null",
                            "GIT_ATTR_NOSYSTEM=1",   "GIT_TERMINAL_PROMPT=0",
                            "GIT_ALLOC_LIMIT=1g",    "GIT_NO_REPLACE_OBJECTS=1"};

constexpr const char* kPassedOn[] = {"http_proxy", "https_proxy",    "HTTPS_PROXY",
                                     "all_proxy",  "ALL_PROXY",      "no_proxy",
                                     "NO_PROXY",   "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"};

// These settings also override the config of a local remote, so that config cannot name a program
// for git to run.
constexpr const char* kSettings[] = {"core.hooksPath=/dev/null",
                                     "core.fsmonitor=false",
                                     "core.alternateRefsCommand=true",
                                     "gc.auto=0",
                                     "maintenance.auto=false",
                                     "receive.autoGc=false",
                                     "safe.directory=*",
                                     "http.followRedirects=false",
                                     "receive.denyCurrentBranch=refuse",
                                     "fetch.unpackLimit=1"};

Words CommandLine(const Words& arguments) {
  Words argv{"git"};
  for (const char* setting : kSettings) argv.insert(argv.end(), {"-c", setting});
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return argv;
}

void EnterPrivateView() {
  Check(unshare(CLONE_FS), "give git a working directory");
  Check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
  umask(022);
  if (!IsHostRoot()) return;
  Check(unshare(CLONE_NEWNS), "make a mount namespace for git");
  Check(syscall(SYS_mount, nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "detach mounts");
  fs::create_directory(kView);
  jail::Attach(jail::NewFileSystem("tmpfs", {{"mode", "755"}, {"size", "4k"}}, jail::kNoPrivileges),
               AT_FDCWD, kView);
}

// Mounts the directory where git can reach it, and returns that path.
std::string Show(int directory, const char* place) {
  if (!IsHostRoot()) return fs::read_symlink(PathOf(directory));
  fs::create_directory(place);
  jail::Attach(jail::CloneMount(directory, "", jail::Submounts::kInclude, jail::kNoPrivileges),
               AT_FDCWD, place);
  return place;
}

// A git process and its children. They get SIGTERM first, so that git removes its lock files.
class Child {
 public:
  explicit Child(HostProgram program)
      : pid_(StartHostProgram(std::move(program))),
        ended_(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0))) {}

  ~Child() noexcept {
    kill(-pid_, SIGTERM);
    pollfd ended{ended_, POLLIN};
    poll(&ended, 1, kGraceMilliseconds);
    kill(-pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }

  pid_t pid() const { return pid_; }

  bool Succeeds(const Deadline& deadline) const {
    deadline.Await(ended_);
    siginfo_t info{};
    Check(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT), "wait for git");
    return info.si_code == CLD_EXITED && info.si_status == 0;
  }

 private:
  pid_t pid_;
  Fd ended_;
};

// A file in memory that collects git's output. Writes beyond its size limit fail.
class Transcript {
 public:
  Transcript() : file_(MakeMemoryFile("git", "", MFD_ALLOW_SEALING)) {
    Check(ftruncate(file_, kMostOutputBytes), "make room for git's output");
    Check(fcntl(file_, F_ADD_SEALS, F_SEAL_GROW), "limit git's output");
  }

  int fd() const { return file_; }

  std::string Text() const {
    std::string text(Check(lseek(file_, 0, SEEK_CUR), "measure git's output"), '\0');
    Check(pread(file_, text.data(), text.size(), 0), "read git's output");
    return text;
  }

 private:
  Fd file_;
};

}  // namespace

Deadline::Deadline(double seconds)
    : seconds_(seconds), cancelled_(CheckFd(eventfd(0, EFD_CLOEXEC), "make an event")) {}

void Deadline::Cancel() {
  eventfd_write(cancelled_, 1);
  if (const pid_t group = process_group) kill(-group, SIGTERM);
}

void Deadline::Await(int fd) const {
  pollfd events[] = {{fd, POLLIN}, {cancelled_, POLLIN}};
  do {
    poll(events, std::size(events), fd < 0 ? kMomentMilliseconds : 10 * kMomentMilliseconds);
    if (events[1].revents != 0) Fail("cancelled");
    if (std::chrono::steady_clock::now() - began_ > std::chrono::duration<double>(seconds_)) {
      Fail(std::string("the exchange with the remote took longer than ") +
           kj::str(seconds_).cStr() +
           " s, the node's git_timeout. Try again, or ask the operator to raise that." +
           kReloadAdvice);
    }
  } while (fd >= 0 && events[0].revents == 0);
}

HostGit::HostGit(const Remote& remote, const fs::path& home, uint32_t user, Deadline& deadline)
    : remote_(remote),
      user_(user),
      deadline_(deadline),
      program_(FindSystemProgram("git", "git")),
      null_(Open("/dev/null", O_RDWR)),
      token_(ReadCredential("[remotes." + remote.name + "]", "token", remote.settings.token_env,
                            remote.settings.token_file)) {
  if (!token_.empty()) {
    const std::string pair = remote.settings.username + ":" + token_;
    authorization_ = kj::encodeBase64(kj::StringPtr(pair.c_str()).asBytes()).cStr();
  }
  EnterPrivateView();
  home_ = Show(Open(home, O_PATH), kHomeInView);
  if (IsLocal(remote.address)) ShowLocalRemote();
  Check(chdir(fs::path(home_).parent_path().c_str()), "enter the parent of", home_);
}

void HostGit::ShowLocalRemote() {
  const Fd directory = Open(remote_.address, O_PATH | O_DIRECTORY);
  const fs::path real = fs::read_symlink(PathOf(directory));
  if (!remote_.confined_to.empty() && !IsBelow(real, fs::canonical(remote_.confined_to))) {
    Fail(remote_.address + " is a link that leads out of " + remote_.confined_to);
  }
  local_remote_ = Show(directory, kLocalRemote);
  struct stat status;
  Check(stat(local_remote_.c_str(), &status), "examine", remote_.address);
  owner_ = status.st_uid;
  group_ = status.st_gid;
}

std::string HostGit::url() const { return IsLocal(remote_.address) ? "fd::3" : remote_.address; }

Output HostGit::Try(Invocation invocation) { return Execute(std::move(invocation), Fd()); }

std::string HostGit::Run(Invocation invocation) {
  const std::string command = invocation.arguments[0];
  Output output = Try(std::move(invocation));
  if (!output.ok) Fail("the node's git " + command + " failed: " + output.err);
  return std::move(output.out);
}

Output HostGit::Contact(const char* service, Invocation invocation) {
  Words& env = invocation.env;
  if (!IsLocal(remote_.address)) {
    env.emplace_back("GIT_ALLOW_PROTOCOL=http:https");
    for (const std::string name : kPassedOn) {
      if (const char* value = getenv(name.c_str())) env.push_back(name + "=" + value);
    }
    if (!token_.empty()) {
      env.insert(env.end(), {"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader",
                             "GIT_CONFIG_VALUE_0=Authorization: Basic " + authorization_});
    }
    return Execute(std::move(invocation), Fd());
  }

  // Only the serving half runs as the repository's owner, as it would behind ssh.
  SocketPair sockets = MakeSocketPair();
  const Transcript complaints;
  Words server_env = kEnvironment;
  server_env.insert(server_env.end(), {"GIT_PROTOCOL=version=2", "GIT_ALLOW_PROTOCOL="});
  const Child server({program_,
                      CommandLine({service, local_remote_}),
                      server_env,
                      {sockets.theirs, sockets.theirs, complaints.fd()},
                      owner_,
                      group_});
  sockets.theirs = nullptr;
  env.emplace_back("GIT_ALLOW_PROTOCOL=fd");
  Output output = Execute(std::move(invocation), std::move(sockets.ours));
  server.Succeeds(deadline_);
  output.err = Redacted(complaints.Text()) + output.err;
  return output;
}

Output HostGit::Execute(Invocation invocation, Fd connection) {
  const Transcript out, err;
  Words env = std::move(invocation.env);
  env.insert(env.end(), kEnvironment.begin(), kEnvironment.end());
  env.push_back("GIT_DIR=" + InHome("mirror"));
  std::vector<int> fds{invocation.input < 0 ? null_.get() : invocation.input,
                       invocation.output < 0 ? out.fd() : invocation.output, err.fd()};
  if (connection.get() >= 0) fds.push_back(connection);
  const Child git({program_, CommandLine(invocation.arguments), env, fds, user_});
  connection = nullptr;
  deadline_.process_group = git.pid();
  KJ_DEFER(deadline_.process_group = 0);
  const bool ok = git.Succeeds(deadline_);
  // A push prints the remote's reasons on standard output.
  return {ok, ok ? out.Text() : Redacted(out.Text()), Redacted(err.Text())};
}

// Takes the credentials out of `text`, because a server may repeat what it was sent.
std::string HostGit::Redacted(std::string text) const {
  const std::pair<std::string, std::string> replacements[] = {{authorization_, "[token]"},
                                                              {token_, "[token]"},
                                                              {kLocalRemote, remote_.address},
                                                              {"fd::3", remote_.address}};
  for (const auto& [from, to] : replacements) {
    if (from.empty()) continue;
    for (size_t at = 0; (at = text.find(from, at)) < kKeptErrorBytes; at += to.size()) {
      text.replace(at, from.size(), to);
    }
  }
  return text.substr(0, kKeptErrorBytes);
}

void HostGit::FailToReach(const char* action, const Output& output) const {
  const auto mentions = [&](const char* text) {
    return output.err.find(text) != std::string::npos;
  };
  std::string why = output.err.substr(0, output.err.find_last_not_of('\n') + 1);
  if (mentions("could not read Username") || mentions("Authentication failed")) {
    why = token_.empty() ? "it asks for credentials. The operator can give the node a token, with "
                           "[remotes.NAME] in its config." +
                               std::string(kReloadAdvice)
                         : "it refused the token of [remotes." + remote_.name +
                               "]. The operator needs to renew that.";
  } else if (mentions("returned error: 30")) {
    why =
        "it redirects elsewhere, which the node does not follow. Use the address that it leads "
        "to; that often ends in .git.";
  }
  Fail(std::string("cannot ") + action + " " + remote_.address + ": " + why);
}

}  // namespace splox::git
