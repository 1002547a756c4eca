#include "jail/subcommands.h"

#include <fts.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/descriptors.h"
#include "base/exec_prelude.h"
#include "jail/guard/guard.h"
#include "jail/process_tree.h"
#include "jail/setup/namespaces.h"

namespace splox::jail {
namespace {

bool SupervisorDies() {
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) signal(number, SIG_IGN);
  char word;
  return read(STDIN_FILENO, &word, 1) != 1;
}

void CopyPlainDisk(const std::string& from, const std::string& to) {
  AssumeOwnRoot();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // With --preserve=xattr, cp fails rather than silently dropping extended attributes. They hold
  // the overlays' state.
  const std::vector<std::string> argv{"cp", "-aT", "--preserve=xattr", "--reflink=auto", from, to};
  execvp("cp", ExecArray(argv).data());
  FailWithErrno("run", "cp");
}

void SurveyPlainDisk(std::string directory) {
  AssumeOwnRoot();
  char* const roots[] = {directory.data(), nullptr};
  FTS* walk = fts_open(roots, FTS_PHYSICAL | FTS_XDEV, nullptr);
  if (walk == nullptr) FailWithErrno("read", directory);
  uint64_t bytes = 0, print = 0;
  for (const FTSENT* entry; (entry = fts_read(walk)) != nullptr;) {
    if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS) continue;
    const struct stat& status = *entry->fts_statp;
    bytes += status.st_blocks * 512;
    print += (status.st_ino | 1) * (status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec);
  }
  fts_close(walk);
  WriteAll(STDOUT_FILENO, std::to_string(bytes) + " " + std::to_string(print));
}

}  // namespace

int RunSubcommand(std::span<const std::string> words) {
  const auto is = [&](const char* subcommand, size_t arguments) {
    return words[0] == subcommand && words.size() == 1 + arguments;
  };
  try {
    if (is("thaw", 2)) {
      if (SupervisorDies()) WriteControl(words[1], words[2]);
    } else if (is("continue", 1)) {
      if (SupervisorDies()) ContinueProcessTree(std::stoi(words[1]));
    } else if (is("copy", 2)) {
      CopyPlainDisk(words[1], words[2]);
    } else if (is("survey", 1)) {
      SurveyPlainDisk(words[1]);
    } else if (is("guard", 1)) {
      RunGuard(std::stoull(words[1]));
    } else {
      return 2;
    }
    return 0;
  } catch (...) {
    fputs(CurrentFailure().c_str(), stderr);
    return 1;
  }
}

}  // namespace splox::jail
