// The options that say who answers a message, which `run` and `chat` share.
#pragma once

#include <string>

#include "cli/sandboxes/choice.h"
#include "rpc/node.capnp.h"

namespace splox::cli {

inline constexpr Option kRunOptions[] = {
    kSandboxOrSpec,
    {"--program", "PROGRAM", "A folder of programs/ (default: the only one, or splox)"},
    {"--agent", "AGENT", "Who answers (default: handle(msg)'s choice, or the last declared)"},
    {"--user-id", "ID", "Who is asking, for handle(msg) (default: the tenant, or operator)"},
    {"--chat", "ID", "Continue this chat, or start it (default: a new one)"},
    {"--provider", "SLUG", "Use this provider in place of the agent's own"},
    {"--model", "MODEL", "Use this model in place of the agent's own"},
    {"--token-budget", "N", "Stop after the round that reaches this many tokens, in and out"},
    {"--no-checkpoints", "", "Make none of its steps, so that it cannot be rewound"},
};

void WriteRunRequest(const Arguments& arguments, const std::string& message,
                     rpc::RunRequest::Builder request);

// Pipelined: a refusal shows in the first call that is waited for.
rpc::Run::Client StartRun(rpc::Sandbox::Client sandbox, const Arguments& arguments,
                          const std::string& message);

}  // namespace splox::cli
