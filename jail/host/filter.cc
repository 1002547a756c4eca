#include "jail/host/filter.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <sstream>
#include <vector>

#include "base/descriptors.h"

namespace splox::jail {
namespace {

// A call that no table names gets ENOSYS, which makes libraries fall back to older calls. That
// includes io_uring, and clone3, whose flags a filter cannot read. Names that this architecture
// lacks are skipped.
constexpr const char* kAllowed[] = {
    // Reading and writing.
    "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile "
    "splice tee vmsplice copy_file_range readahead fadvise64 fallocate ftruncate truncate fsync "
    "fdatasync sync syncfs sync_file_range io_setup io_destroy io_submit io_cancel io_getevents "
    "io_pgetevents",
    // Descriptors, and waiting on them.
    "close close_range dup dup2 dup3 fcntl flock pipe pipe2 eventfd eventfd2 memfd_create poll "
    "ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait "
    "epoll_pwait2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch",
    // Names and attributes of files. The kernel drops set-id bits from mkdir's mode.
    "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink "
    "readlinkat getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir link linkat symlink "
    "symlinkat unlink unlinkat rename renameat renameat2 chown fchown lchown fchownat umask utime "
    "utimes utimensat futimesat getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr "
    "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr name_to_handle_at chroot",
    // Memory.
    "brk mmap munmap mremap mprotect madvise msync mincore mlock mlock2 munlock mlockall "
    "munlockall membarrier pkey_alloc pkey_free pkey_mprotect get_mempolicy remap_file_pages "
    "process_mrelease",
    // Processes and threads.
    "fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp "
    "setpgid getsid setsid set_tid_address set_robust_list get_robust_list futex futex_waitv rseq "
    "arch_prctl prctl pidfd_open pidfd_send_signal getrlimit setrlimit prlimit64 getrusage times",
    // Confining oneself further.
    "seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self",
    // Identity.
    "getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid "
    "setfsuid setgid setregid setresgid setfsgid setgroups capget capset",
    // Signals.
    "kill tkill tgkill rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 pause "
    "restart_syscall",
    // Scheduling.
    "sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam sched_getattr "
    "sched_setattr sched_getscheduler sched_setscheduler sched_get_priority_max "
    "sched_get_priority_min sched_rr_get_interval getpriority setpriority ioprio_get ioprio_set "
    "getcpu",
    // Time.
    "time gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep alarm getitimer "
    "setitimer timer_create timer_delete timer_gettime timer_settime timer_getoverrun "
    "timerfd_create timerfd_gettime timerfd_settime adjtimex clock_adjtime",
    // Sockets that exist already.
    "bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt "
    "sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg",
    // System V and POSIX IPC, which have a namespace.
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open "
    "mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr",
    // Calls that are allowed once their arguments have passed ArgumentChecks.
    "clone unshare ioctl socket socketpair open openat creat mknod mknodat chmod fchmod fchmodat",
    // Facts about the machine.
    "uname sysinfo getrandom",
};

// These get EPERM, so that programs report a refusal and not a missing feature.
constexpr const char* kRefused[] = {
    "open_by_handle_at bpf perf_event_open userfaultfd add_key request_key keyctl",
    "init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff acct "
    "syslog settimeofday clock_settime",
};

constexpr char kTracingCalls[] = "ptrace process_vm_readv process_vm_writev";

// These work only in namespaces that the sandbox has made itself.
constexpr char kNestingCalls[] =
    "setns mount umount2 pivot_root open_tree move_mount fsopen fsconfig fsmount fspick "
    "mount_setattr sethostname setdomainname";

constexpr uint64_t kNamespaceFlags[] = {CLONE_NEWNS,   CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC,
                                        CLONE_NEWUSER, CLONE_NEWPID,    CLONE_NEWNET};

// The query, the default, what debuggers and sanitizers set, and those that only change `uname`.
constexpr uint64_t kPersonalities[] = {0xffffffff,  PER_LINUX, ADDR_NO_RANDOMIZE,
                                       PER_LINUX32, UNAME26,   UNAME26 | uint64_t{PER_LINUX32}};

// Calls that set a file's mode, and which argument holds the mode. In the calls that open a file,
// the flags are the argument before it.
constexpr struct {
  const char* names;
  unsigned mode;
  uint32_t action;
  bool opens;
} kModeCalls[] = {
    {"chmod fchmod creat", 1, SCMP_ACT_NOTIFY}, {"fchmodat", 2, SCMP_ACT_NOTIFY},
    {"open", 2, SCMP_ACT_NOTIFY, true},         {"openat", 3, SCMP_ACT_NOTIFY, true},
    {"mknod", 1, SCMP_ACT_ERRNO(EPERM)},        {"mknodat", 2, SCMP_ACT_ERRNO(EPERM)}};

using Program = std::vector<sock_filter>;

scmp_arg_cmp Has(unsigned argument, uint64_t bits) {
  return {argument, SCMP_CMP_MASKED_EQ, bits, bits};
}

// The kernel ignores the upper half of an int argument, so the filter has to.
scmp_arg_cmp Is(unsigned argument, uint64_t value) {
  return {argument, SCMP_CMP_MASKED_EQ, 0xffffffff, value};
}

class Rules {
 public:
  explicit Rules(uint32_t otherwise) : context_(seccomp_init(otherwise), seccomp_release) {
    Verify(context_ ? 0 : -ENOMEM, "a new filter");
    // This also covers x32, whose calls are numbered apart. With an error in place of the signal,
    // such a program would crash in a way that the node could not explain.
    Verify(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
           "foreign architectures");
    Verify(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2), "the binary tree");
  }

  void Add(uint32_t action, const char* names, std::initializer_list<scmp_arg_cmp> when = {}) {
    std::istringstream words(names);
    for (std::string name; words >> name;) {
      const int number = seccomp_syscall_resolve_name(name.c_str());
      if (number == __NR_SCMP_ERROR) Verify(-ENOSYS, name);
      if (number < 0) continue;
      Verify(seccomp_rule_add_array(context_.get(), action, number, when.size(), when.begin()),
             name);
    }
  }

  Program Compile() {
    const Fd file = MakeMemoryFile("filter", "");
    Verify(seccomp_export_bpf(context_.get(), file), "the program");
    Program program(lseek(file, 0, SEEK_END) / sizeof(sock_filter));
    Check(pread(file, program.data(), program.size() * sizeof(sock_filter), 0), "read the filter");
    return program;
  }

 private:
  static void Verify(int result, const std::string& subject) {
    if (result < 0) Fail("libseccomp refused " + subject + ": " + strerror(-result));
  }

  std::unique_ptr<void, void (*)(void*)> context_;
};

Program ArgumentChecks(FilterOptions options) {
  constexpr uint32_t kRefuse = SCMP_ACT_ERRNO(EPERM);
  Rules rules(SCMP_ACT_ALLOW);
  if (!options.nested) {
    for (const uint64_t flag : kNamespaceFlags) rules.Add(kRefuse, "clone unshare", {Has(0, flag)});
    // In clone's flags, that bit is part of the signal number.
    rules.Add(kRefuse, "unshare", {Has(0, CLONE_NEWTIME)});
  }

  // Both requests could inject input into a terminal.
  for (const uint64_t request : {TIOCSTI, TIOCLINUX}) rules.Add(kRefuse, "ioctl", {Is(1, request)});

  // With an offset, sendfile takes only files. EINVAL makes callers fall back.
  if (!options.splicing) {
    rules.Add(SCMP_ACT_ERRNO(EINVAL), "splice");
    rules.Add(SCMP_ACT_ERRNO(EINVAL), "sendfile", {{2, SCMP_CMP_EQ, 0}});
  }

  // Other families are kernel code that nothing here needs, and vsock has no namespace.
  const auto refuse_socket = [&](std::initializer_list<scmp_arg_cmp> when) {
    rules.Add(SCMP_ACT_ERRNO(EAFNOSUPPORT), "socket socketpair", when);
  };
  refuse_socket({{0, SCMP_CMP_GT, AF_NETLINK}});
  refuse_socket({{0, SCMP_CMP_EQ, AF_NETLINK}, {2, SCMP_CMP_NE, NETLINK_ROUTE}});
  for (uint64_t family = 0; family < AF_NETLINK; ++family) {
    if (family == AF_UNIX || family == AF_INET || family == AF_INET6) continue;
    refuse_socket({{0, SCMP_CMP_EQ, family}});
  }

  if (!options.judges_set_id) return rules.Compile();
  for (const auto& [names, mode, action, opens] : kModeCalls) {
    for (const uint64_t bit : {S_ISUID, S_ISGID}) {
      if (!opens) {
        rules.Add(action, names, {Has(mode, bit)});
        continue;
      }
      for (const uint64_t creates : {O_CREAT, O_TMPFILE}) {
        rules.Add(action, names, {Has(mode - 1, creates), Has(mode, bit)});
      }
    }
  }
  return rules.Compile();
}

Program AllowList(FilterOptions options) {
  Rules rules(SCMP_ACT_ERRNO(ENOSYS));
  for (const char* names : kAllowed) rules.Add(SCMP_ACT_ALLOW, names);
  for (const char* names : kRefused) rules.Add(SCMP_ACT_ERRNO(EPERM), names);
  for (const uint64_t persona : kPersonalities) {
    rules.Add(SCMP_ACT_ALLOW, "personality", {Is(0, persona)});
  }
  rules.Add(options.tracing ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(EPERM), kTracingCalls);
  rules.Add(options.nested ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(EPERM), kNestingCalls);
  // openat2 takes its mode in a structure, which a filter cannot read.
  if (!options.judges_set_id) rules.Add(SCMP_ACT_ALLOW, "openat2");
  return rules.Compile();
}

}  // namespace

std::string CompileFilter(FilterOptions options) {
  // libseccomp cannot say "allowed, except with these arguments" in an allow-list, and loading two
  // filters would slow every start. So the two programs are joined: where the first would allow a
  // call, it jumps to the second.
  Program program = ArgumentChecks(options);
  for (size_t at = 0; at < program.size(); ++at) {
    if (program[at].code != (BPF_RET | BPF_K) || program[at].k != SCMP_ACT_ALLOW) continue;
    program[at] = {.code = BPF_JMP | BPF_JA, .k = static_cast<uint32_t>(program.size() - at - 1)};
  }
  const Program allow_list = AllowList(options);
  program.insert(program.end(), allow_list.begin(), allow_list.end());
  return {reinterpret_cast<const char*>(program.data()), program.size() * sizeof(sock_filter)};
}

}  // namespace splox::jail
