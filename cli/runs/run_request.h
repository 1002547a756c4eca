// The options that say who answers a message, which `run` and `chat` share.
#pragma once

#include <string>

#include "cli/runs/attachments.h"
#include "cli/sandboxes/choice.h"
#include "rpc/node.capnp.h"

namespace splox::cli {

inline constexpr Option kRunTimeoutOption{
    "--timeout", "TIME", "End the run, its sub-agents and its commands after this time"};
inline constexpr Option kMaxIterationsOption{
    "--max-iterations", "N", "Allow this many replies of the model, in place of the agent's limit"};

inline constexpr Option kRunOptions[] = {
    kSandboxOrSpec,
    {"--program", "PROGRAM", "A folder of programs/ (default: the only one, or splox)"},
    {"--agent", "AGENT", "Who answers (default: handle(msg)'s choice, or the last declared)"},
    {"--user-id", "ID", "Who is asking, for handle(msg) (default: the tenant, or operator)"},
    {"--chat", "ID", "Continue this chat, or start it (default: a new one)"},
    {"--provider", "SLUG", "Use this provider in place of the agent's own"},
    {"--model", "MODEL", "Use this model in place of the agent's own"},
    {"--budget", "DOLLARS", "Stop once the run and its sub-agents have spent this, such as 0.50"},
    {"--token-budget", "N", "Stop once they have used this many tokens, in and out"},
    kRunTimeoutOption,
    kMaxIterationsOption,
    kAttachOption,
    {"--no-checkpoints", "", "Make none of its steps, so that it cannot be rewound"},
};

// Writes --timeout and --max-iterations to a RunRequest, or to the parameters of resumeRun.
template <typename Builder>
void WriteRunLimits(const Arguments& arguments, Builder& request) {
  request.setTimeoutSeconds(arguments.Seconds("--timeout"));
  request.setMaxIterations(arguments.Count("--max-iterations"));
}

// Throws for a bad value among those two, before anything is started.
void CheckRunLimits(const Arguments& arguments);

void WriteRunRequest(const Arguments& arguments, const std::string& message,
                     const Attachments& attachments, rpc::RunRequest::Builder request);

// Pipelined: a refusal shows in the first call that is waited for.
rpc::Run::Client StartRun(rpc::Sandbox::Client sandbox, const Arguments& arguments,
                          const std::string& message, const Attachments& attachments);

}  // namespace splox::cli
