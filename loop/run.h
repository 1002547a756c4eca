// One message answered by one agent: rounds of a model request and the calls that it makes.
#pragma once

#include <string>

#include "loop/agent.h"
#include "loop/http/client.h"
#include "rpc/engine.capnp.h"

namespace splox::loop {

struct Task {
  std::string run;
  std::string chat;
  std::string user_id;
  std::string message;
  std::string output_schema;
  std::string program;
  std::string agent;
  Overrides overrides;
  uint64_t token_budget = 0;
  bool checkpoints = false;
  bool spawned = false;
};

struct Outcome {
  std::string status;
  std::string text;
  std::string error;
  std::string error_kind;
};

// Whatever goes wrong is a "failed" outcome.
asio::awaitable<Outcome> Answer(HttpClient& http, Task task, rpc::Run::Client run,
                                rpc::Journal::Client journal);

}  // namespace splox::loop
