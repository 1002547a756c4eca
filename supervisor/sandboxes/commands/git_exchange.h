// Cloning, pulling and pushing: steps inside the sandbox, in turn with the node's own git.
#pragma once

#include "supervisor/runs/run.h"

namespace splox::git {

// `arguments` fit the schemas of toolhost/packages/repo/, and are complete.
Task<ToolResult> RepoClone(Run& run, const Json& arguments);
Task<ToolResult> RepoPull(Run& run, const Json& arguments);
Task<ToolResult> RepoPush(Run& run, const Json& arguments);

// Makes ~/harness in a sandbox that has only just started.
Task<void> CloneHarness(Site& site, Sandbox& sandbox, jail::Jail& jail);

}  // namespace splox::git
