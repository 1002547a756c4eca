// Cloning, pulling and pushing: steps inside the sandbox, in turn with the node's own git.
#pragma once

#include "base/json_text.h"
#include "supervisor/git/mirrors.h"
#include "supervisor/sandboxes/sandbox.h"
#include "toolhost/tool.h"

namespace splox::git {

enum class Action { kClone, kPull, kPush };

// `arguments` fit the schemas of toolhost/packages/repo/, and are complete. The steps inside get
// `variables`.
Task<ToolResult> Perform(Action action, Mirrors& mirrors, Sandbox& sandbox, Variables variables,
                         const Json& arguments);

// Makes ~/harness in a sandbox that has only just started.
Task<void> CloneHarness(Mirrors& mirrors, Sandbox& sandbox, jail::Jail& jail);

}  // namespace splox::git
