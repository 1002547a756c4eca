// Asks the harness who answers a run, and gathers that agent's tools, sub-agents and skills.
#pragma once

#include "loop/run.h"
#include "loop/toolbox.h"

namespace splox::loop {

struct Answerer {
  Agent agent;
  std::string message;  // What handle(msg) gives it in place of the task's, if anything.
};

asio::awaitable<Answerer> AskWhoAnswers(const Task& task, rpc::Run::Client run);

// Also fills in the agent's skills. Throws if a source is unknown or broken.
asio::awaitable<Toolbox> Equip(HttpClient& http, Agent& agent, rpc::Run::Client run,
                               rpc::Journal::Client journal);

}  // namespace splox::loop
