// The tools of the package system:repo. They are described in toolhost/packages/repo/.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

Result RepoStatus(Call& call);
Result RepoDiff(Call& call);
Result RepoLog(Call& call);
Result RepoShow(Call& call);

Result RepoCommit(Call& call);
Result RepoBranch(Call& call);
Result RepoCheckout(Call& call);
Result RepoRestore(Call& call);
Result RepoApply(Call& call);

// The steps of repo_clone, repo_pull and repo_push that run inside the sandbox.
// supervisor/sandboxes/commands/git_exchange.cc calls them in order. A step that is given the
// remote's `refs` also has a bundle attached, unless the remote has nothing new.
Result SurveyCheckout(Call& call);
Result MakeCheckout(Call& call);
Result MergeFetched(Call& call);
Result PlanPush(Call& call);
Result SendBundle(Call& call);
Result RecordPush(Call& call);

}  // namespace splox::jail
