// Linked into every program of a sanitizer build, to bring its reports to scripts/sanitize.
//
// Most of our processes have no standard error and no environment, and those in a sandbox can open
// no file of the host and close every descriptor. A shared mapping outlasts all of that.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

namespace {

// scripts/sanitize makes the file. Without it, reports go only to standard error.
constexpr char kReportFile[] = "/dev/shm/splox-node-sanitizer-reports";

struct Reports {
  std::atomic<uint64_t> used;
  char text[(1 << 20) - sizeof used];
};

Reports* reports = nullptr;

[[gnu::constructor(101)]] void MapReports() {
  const int file = open(kReportFile, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return;
  void* mapped = mmap(nullptr, sizeof(Reports), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) reports = static_cast<Reports*>(mapped);
  close(file);
}

}  // namespace

// NOLINTBEGIN: the sanitizers choose these names.
extern "C" {

// It calls nothing, since the sanitizers intercept the C library and hold their locks meanwhile.
[[gnu::no_sanitize("address", "undefined")]] void __sanitizer_on_print(const char* text) {
  for (; reports != nullptr && *text != '\0'; ++text) {
    if (const uint64_t at = reports->used++; at < sizeof reports->text) reports->text[at] = *text;
  }
}

// The programs end with _exit, so only unit tests are checked for leaks. A larger quarantine would
// not fit a sandbox's memory limit.
const char* __asan_default_options() {
  return "detect_leaks=0:quarantine_size_mb=4:handle_abort=1:handle_sigill=1:color=never";
}

const char* __ubsan_default_options() { return "print_stacktrace=1:color=never"; }
}
// NOLINTEND
