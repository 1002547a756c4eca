// The machine that a compute tool works on: the sandbox, or a host of [ssh].
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/tools/ssh/relay.h"

namespace splox {

inline constexpr char kSandboxTarget[] = "sandbox";
inline constexpr char kSshTargetPrefix[] = "ssh:";

// Whether a call is for anything but the sandbox. Its `target` says so, or its `session_id`: that
// of a terminal on another machine ends with "@" and the target.
bool NamesAnotherMachine(const Json& arguments);

// Answers such a call. A zero `seconds` takes the node's `tool_timeout`. See ssh::Relay::Call.
kj::Promise<ToolResult> CallOnTarget(ssh::Relays& relays, Run& run, const std::string& tool,
                                     const Json& arguments, double seconds, Fd output = Fd());

// Unless `target` is "ssh:ID" for a host that the sandbox is granted, an error that says why not.
std::optional<ToolResult> RefuseUnlessSsh(Sandbox& sandbox, const std::string& target);

// Sentences for an error: which targets the sandbox has, and how it gets another.
std::string DescribeKnownTargets(Sandbox& sandbox);

}  // namespace splox
