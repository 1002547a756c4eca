// Asks the harness who answers a run, and gathers that agent's tools, sub-agents and skills.
#pragma once

#include "loop/run.h"
#include "loop/toolbox.h"

namespace splox::loop {

struct Answerer {
  Agent agent;
  // If not empty, the text with which handle(msg) replaced the task's message.
  std::string message;
};

asio::awaitable<Answerer> AskWhoAnswers(const Task& task, rpc::Run::Client run);

// Also fills in the agent's skills. Throws if a source is unknown or broken.
asio::awaitable<Toolbox> GatherTools(HttpClient& http, Agent& agent, rpc::Run::Client run,
                                     rpc::Journal::Client journal);

}  // namespace splox::loop
