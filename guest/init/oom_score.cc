#include "guest/init/oom_score.h"

#include <sys/prctl.h>

#include <algorithm>
#include <string>

#include "base/descriptors.h"

namespace splox::jail {
namespace {

constexpr char kOomScoreFile[] = "/proc/self/oom_score_adj";
constexpr int kHighestOomScore = 1000;

// A user's services start above zero, and may not go lower.
int OwnOomScore() { return std::stoi(ReadFile(kOomScoreFile)); }

// Only a dumpable process may write that file. No command can trace it or read its memory
// meanwhile, since it has a capability that they all lack (see jail/setup/privileges.cc).
void SetOwnOomScore(int score) {
  Check(prctl(PR_SET_DUMPABLE, 1), "become dumpable");
  KJ_DEFER(prctl(PR_SET_DUMPABLE, 0));
  WriteControl(kOomScoreFile, std::to_string(score));
}

}  // namespace

void SetOomScoreOfInit() {
  if (OwnOomScore() < 0) SetOwnOomScore(0);
}

void RaiseOomScoreAboveInit() {
  SetOwnOomScore(std::min(OwnOomScore() + kHighestOomScore / 2, kHighestOomScore));
}

}  // namespace splox::jail
