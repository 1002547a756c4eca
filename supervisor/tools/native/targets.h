// The machine that a compute tool works on: the sandbox, or a host of [ssh].
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/tools/ssh/relay.h"

namespace splox {

inline constexpr char kSandboxTarget[] = "sandbox";
inline constexpr char kSshTargetPrefix[] = "ssh:";

// Whether a call is for a machine other than the sandbox. Either its `target` says so, or its
// `session_id` does: the id of a terminal on another machine ends with "@" and the target.
bool NamesAnotherMachine(const Json& arguments);

// Answers such a call. A zero `seconds` takes the node's `tool_timeout`. See ssh::Relay::Call.
kj::Promise<ToolResult> CallOnTarget(ssh::Relays& relays, Run& run, const std::string& tool,
                                     const Json& arguments, double seconds, Fd output = Fd());

// Returns an error that explains the refusal, unless `target` is "ssh:ID" for a host that the
// sandbox is granted.
std::optional<ToolResult> RefuseUnlessSsh(Sandbox& sandbox, const std::string& target);

// Sentences for an error: which targets the sandbox has, and how it gets another.
std::string DescribeKnownTargets(Sandbox& sandbox);

}  // namespace splox
