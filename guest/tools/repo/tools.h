// system:repo. The tools are described in toolhost/packages/repo/.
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

// The inner steps of repo_clone, repo_pull and repo_push, which
// supervisor/sandboxes/commands/git_exchange.cc orders. Those that are told of the remote's `refs`
// get a bundle attached, unless nothing in it is new.
Result SurveyCheckout(Call& call);
Result MakeCheckout(Call& call);
Result MergeFetched(Call& call);
Result PlanPush(Call& call);
Result SendBundle(Call& call);
Result RecordPush(Call& call);

}  // namespace splox::jail
