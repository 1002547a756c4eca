// Drives a run, in which one agent answers one message. A run consists of rounds: a model request,
// and then the tool calls in its reply.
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
  uint64_t max_iterations = 0;  // From the request. Zero leaves the agent's own.
  bool checkpoints = false;
  bool spawned = false;
};

struct Outcome {
  std::string status;
  std::string text;
  std::string error;
  std::string error_kind;
};

// Any failure is returned as an outcome with the status "failed".
asio::awaitable<Outcome> Answer(HttpClient& http, Task task, rpc::Run::Client run,
                                rpc::Journal::Client journal);

}  // namespace splox::loop
