// Clones, pulls and pushes a repository in a sandbox. Steps inside the sandbox alternate with steps
// of the node's own git, which alone talks to the remote.
#pragma once

#include "base/json_text.h"
#include "supervisor/git/mirrors.h"
#include "supervisor/sandboxes/sandbox.h"
#include "toolhost/tool.h"

namespace splox::git {

enum class Action { kClone, kPull, kPush };

// `arguments` must fit the tool's schema in toolhost/packages/repo/, with the defaults filled in.
// The steps inside the sandbox get `variables`.
Task<ToolResult> Perform(Action action, Mirrors& mirrors, Sandbox& sandbox, Variables variables,
                         const Json& arguments);

// Makes ~/harness in a sandbox that has only just started.
Task<void> CloneHarness(Mirrors& mirrors, Sandbox& sandbox, jail::Jail& jail);

}  // namespace splox::git
