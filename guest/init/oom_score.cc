#include "guest/init/oom_score.h"

#include <sys/prctl.h>

#include <algorithm>
#include <string>

#include "base/descriptors.h"

namespace splox::jail {
namespace {

constexpr char kOomScoreFile[] = "/proc/self/oom_score_adj";
constexpr int kHighestOomScore = 1000;

// The inherited score may be above zero, as it is for a user's services, and then it cannot be
// lowered.
int OwnOomScore() { return std::stoi(ReadFile(kOomScoreFile)); }

// Only a dumpable process may write oom_score_adj. No command can trace this process or read its
// memory meanwhile, since it has a capability that all commands lack (see
// jail/setup/privileges.cc).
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
