#include "guest/init/set_id.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "base/descriptors.h"
#include "base/host_program.h"
#include "base/parse_number.h"
#include "base/split.h"
#include "guest/init/login.h"
#include "guest/init/oom_score.h"
#include "guest/tools/file_user.h"

namespace splox::jail {
namespace {

constexpr int kSetIdListener = 3;
constexpr mode_t kSetIdBits = S_ISUID | S_ISGID;

void AnswerSetIdCall(int listener, uint64_t id, int error, uint32_t flags = 0) {
  seccomp_notif_resp response{.id = id, .error = -error, .flags = flags};
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// Any of the calls, in the form of openat. `flags` is zero for those that change a mode.
struct ModeCall {
  int directory;
  uint64_t path;  // An address in the caller, or zero if `directory` is the file itself.
  int flags;
  mode_t mode;
};

ModeCall DecodeModeCall(const seccomp_data& call) {
  const auto number = [&](int at) { return static_cast<int>(call.args[at]); };
  const auto mode = [&](int at) { return static_cast<mode_t>(call.args[at] & ALLPERMS); };
#ifdef SYS_chmod
  if (call.nr == SYS_chmod) return {AT_FDCWD, call.args[0], 0, mode(1)};
  if (call.nr == SYS_open) return {AT_FDCWD, call.args[0], number(1), mode(2)};
  if (call.nr == SYS_creat) return {AT_FDCWD, call.args[0], O_CREAT | O_WRONLY | O_TRUNC, mode(1)};
#endif
  if (call.nr == SYS_fchmod) return {number(0), 0, 0, mode(1)};
  if (call.nr == SYS_fchmodat) return {number(0), call.args[1], 0, mode(2)};
  return {number(0), call.args[1], number(2), mode(3)};
}

// Without root, the host's mounts have no mark, and the sandbox's own disk is a host directory too.
bool MayBeSetId(int file) {
  struct stat status;
  struct statvfs mount;
  if (fstat(file, &status) < 0 || fstatvfs(file, &mount) < 0) return false;
  return S_ISDIR(status.st_mode) || (!HasOnlyUser() && (mount.f_flag & ST_NODIRATIME) == 0);
}

// Makes one call in its caller's place. Each step returns -1 with errno set if it fails.
class SetIdHelper {
 public:
  explicit SetIdHelper(const seccomp_notif& notice)
      : id_(notice.id),
        caller_("/proc/" + std::to_string(notice.pid) + "/"),
        call_(DecodeModeCall(notice.data)) {}

  void Run() {
    UseCapabilityToTrace();
    const std::string status = ReadFile(caller_ + "status");
    const std::string path = ReadPath();
    const std::string start =
        call_.directory == AT_FDCWD ? "cwd" : "fd/" + std::to_string(call_.directory);
    const Fd directory(open((caller_ + start).c_str(), O_PATH));
    if (!HasOnlyUser()) Check(chroot((caller_ + "root").c_str()), "enter the caller's root");
    // What was read above is the caller's only if the caller still waits.
    if (ioctl(kSetIdListener, SECCOMP_IOCTL_NOTIF_ID_VALID, &id_) < 0) return;
    umask(strtoul(FieldOf(status, "Umask").at(0).c_str(), nullptr, 8));
    const FileUser user(FileIdsIn(status));
    const int result = call_.flags == 0 ? ChangeMode(directory, path) : Create(directory, path);
    if (result < 0 || call_.flags == 0)
      AnswerSetIdCall(kSetIdListener, id_, result < 0 ? errno : 0);
  }

 private:
  static void UseCapabilityToTrace() {
    cap_t held = cap_get_proc();
    const cap_value_t tracing = CAP_SYS_PTRACE;
    cap_set_flag(held, CAP_EFFECTIVE, 1, &tracing, CAP_SET);
    Check(cap_set_proc(held), "use a capability");
    cap_free(held);
  }

  static std::vector<std::string> FieldOf(const std::string& status, const std::string& name) {
    const size_t start = status.find("\n" + name + ":") + name.size() + 2;
    return SplitWords(status.substr(start, status.find('\n', start) - start), " \t");
  }

  static Login FileIdsIn(const std::string& status) {
    const auto id = [](const std::string& text) { return ParseNumber<uint32_t>(text).value(); };
    Login login{.uid = id(FieldOf(status, "Uid").at(3)), .gid = id(FieldOf(status, "Gid").at(3))};
    if (HasOnlyUser()) return login;
    std::ranges::transform(FieldOf(status, "Groups"), std::back_inserter(login.groups), id);
    return login;
  }

  // C libraries reach an open file through /proc/self, which here would mean this process.
  std::string ReadPath() {
    constexpr std::string_view kOwnFiles = "/proc/self/fd/";
    if (call_.path == 0) return "";
    char path[PATH_MAX + 1] = {};
    Check(pread(Open(caller_ + "mem", O_RDONLY), path, PATH_MAX, static_cast<off_t>(call_.path)),
          "read a path");
    if (!std::string_view(path).starts_with(kOwnFiles)) return path;
    const std::optional<int> fd = ParseNumber<int>(path + kOwnFiles.size());
    if (!fd) return path;
    call_ = {*fd, 0, call_.flags, call_.mode};
    return "";
  }

  int SetMode(int file, mode_t mode) const {
    if (MayBeSetId(file)) return fchmodat(own_files_, std::to_string(file).c_str(), mode, 0);
    errno = EPERM;
    return -1;
  }

  int ChangeMode(int directory, const std::string& path) const {
    const int file = call_.path == 0 ? directory : openat(directory, path.c_str(), O_PATH);
    return file < 0 ? -1 : SetMode(file, call_.mode);
  }

  // The new file gets its set-id bits in a second step. An existing file keeps its mode.
  int Create(int directory, const std::string& path) const {
    const int only_new = (call_.flags & O_CREAT) != 0 ? O_EXCL : 0;
    const mode_t plain = call_.mode & ~kSetIdBits;
    int file = openat(directory, path.c_str(), call_.flags | only_new, plain);
    if (file < 0 && errno == EEXIST) {
      file = openat(directory, path.c_str(), call_.flags, plain);
    } else if (struct stat made; file >= 0 && fstat(file, &made) == 0 &&
                                 SetMode(file, made.st_mode | (call_.mode & kSetIdBits)) < 0) {
      if (only_new != 0) unlinkat(directory, path.c_str(), 0);
      errno = EPERM;
      return -1;
    }
    if (file < 0) return -1;
    seccomp_notif_addfd result{.id = id_,
                               .flags = SECCOMP_ADDFD_FLAG_SEND,
                               .srcfd = static_cast<uint32_t>(file),
                               .newfd_flags = static_cast<uint32_t>(call_.flags & O_CLOEXEC)};
    return ioctl(kSetIdListener, SECCOMP_IOCTL_NOTIF_ADDFD, &result);
  }

  uint64_t id_;
  const std::string caller_;
  ModeCall call_;
  const Fd own_files_ = Open("/proc/self/fd", O_PATH | O_DIRECTORY);
};

[[noreturn]] void BecomeSetIdHelper(int listener, const seccomp_notif& notice) {
  dup2(listener, kSetIdListener);
  close_range(kSetIdListener + 1, ~0U, 0);
  try {
    RaiseOomScoreAboveInit();
    SetIdHelper(notice).Run();
  } catch (...) {
    AnswerSetIdCall(kSetIdListener, notice.id, EPERM);  // As for a worker, which no one may read.
  }
  _exit(0);
}

}  // namespace

void SetIdJudge::TakeCall() {
  seccomp_notif notice{};
  if (ioctl(listener_, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0) return;
  // After this, no pid in the list can have passed to another process before the call was made.
  std::erase_if(helpers_, [](const auto& helper) {
    pollfd ended{helper.second, POLLIN};
    return helper.second.get() < 0 || poll(&ended, 1, 0) != 0;
  });
  if (helpers_.contains(static_cast<pid_t>(notice.pid)))
    return AnswerSetIdCall(listener_, notice.id, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE);
  const pid_t pid = fork();
  if (pid == 0) BecomeSetIdHelper(listener_, notice);
  if (pid < 0) return AnswerSetIdCall(listener_, notice.id, errno);
  Fd helper = TryOpenProcess(pid);
  if (helper.get() < 0) {
    AnswerSetIdCall(listener_, notice.id, errno);
    kill(pid, SIGKILL);  // Or each of its calls would start another helper.
  }
  helpers_[pid] = std::move(helper);
}

}  // namespace splox::jail
