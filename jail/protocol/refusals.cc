#include "jail/protocol/refusals.h"

#include <algorithm>

#include "base/split.h"

namespace splox::jail {
namespace {

// A line reports the refusal if it has one of the subjects and one of the verdicts.
constexpr struct {
  Refusal refusal;
  std::string_view subjects[6];
  std::string_view verdicts[5];
  const char* message;
} kRefusals[] = {
    {kForeignCalls,
     {"ad system call"},
     {"call"},
     "a sandbox runs only 64-bit programs, and ends one that makes a 32-bit system call. Build it "
     "for 64 bits, or run it under qemu-user."},
    {kLargeIds,
     {"chown", "ownership"},
     {"nvalid argument"},
     "a sandbox has only the user and group ids up to 65535. Use a smaller one, or leave the "
     "owners "
     "out, as with `tar --no-same-owner`."},
    {kNamespaces,
     {"unshare", "namespace", "bwrap", "mount: ", "fuse", "FUSE"},
     {"not permitted", "ermission denied", "No permissions", "must be superuser", "not found"},
     "a sandbox can make namespaces and mounts, and use FUSE, only if it is created with "
     "--nested."},
    {kTracing,
     {"ptrace", "PTRACE"},
     {"not permitted", "does not work"},
     "this node allows ptrace only in a sandbox that is created with --debugging."},
    {kSetIdOnHost,
     {"chmod", "changing permissions", "setting permissions", "preserving permissions"},
     {"not permitted"},
     "no file in a writable mount of the host can get a set-uid or set-gid bit. If that was the "
     "aim, keep the file on the sandbox's own disk."},
    {kDevicesAndFileCapabilities,
     {"mknod", "setcap", "CAP_SETFCAP", "capabilities on file"},
     {"not permitted"},
     "a sandbox can make neither devices nor files with capabilities, even as root. Leave that "
     "step "
     "out: ping and ports below 1024 need no capability here."},
    {kKernelInterfaces,
     {"perf_event", "bpf", "BPF", "userfaultfd", "keyctl", "modprobe"},
     {"not permitted"},
     "a sandbox shares the host's kernel, so it has no perf events, BPF, userfaultfd, keyrings or "
     "modules. Use a VM for those."},
};

}  // namespace

uint32_t FindRefusals(std::string_view errors) {
  uint32_t found = 0;
  for (const std::string& line : SplitWords(errors, "\n")) {
    const auto is_in_line = [&](std::string_view phrase) {
      return !phrase.empty() && line.find(phrase) != std::string::npos;
    };
    for (const auto& row : kRefusals) {
      if (std::ranges::any_of(row.verdicts, is_in_line) &&
          std::ranges::any_of(row.subjects, is_in_line)) {
        found |= row.refusal;
      }
    }
  }
  return found;
}

std::vector<std::string> ExplainRefusals(uint32_t refusals) {
  std::vector<std::string> messages;
  for (const auto& row : kRefusals) {
    if ((refusals & row.refusal) != 0) messages.emplace_back(row.message);
  }
  return messages;
}

}  // namespace splox::jail
