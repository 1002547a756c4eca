// What the parts of a run share: who answers, what has been said, and what that has cost.
#pragma once

#include "loop/hooks.h"
#include "loop/memory.h"
#include "loop/models.h"
#include "loop/repeated_failures.h"
#include "loop/run.h"
#include "loop/window.h"

namespace splox::loop {

struct RunState {
  RunState(HttpClient& http, const Task& task, rpc::Run::Client run, rpc::Journal::Client journal);

  // Returns the JSON from which a hook's argument `t` is built.
  std::string Turn() const;

  // Adds what a request has cost to the run's usage.
  void Count(const Usage& cost);

  // Both store `event`, and change the window to match.
  void Add(Message message, const std::string& event);
  void Apply(Message step, const std::string& event);

  // Stores the adjustment, and applies it to the window.
  void Adjust(Adjustment adjustment);

  rpc::Run::Client run;
  RunStore store;
  Agent agent;
  MemorySettings memory;
  Toolbox toolbox;
  Window window;
  Models models;
  Hooks hooks;
  RepeatedFailures failures;
  const bool spawned;

  ModelChoice model;  // The agent's own, until errors.on switches it.
  bool has_switched = false;
  ModelChoice round_model;  // The one that this round asks.
  std::string incoming;     // The latest message that reached guard.on_input.
  uint64_t iteration = 0;
  uint64_t prompt_tokens = 0;  // The provider's token count for the chat's last request.
  Usage usage;
};

// Answers what hooks ask of the loop, for as long as `state` lives.
rpc::RunningLoop::Client ServeHooks(std::weak_ptr<RunState> state);

}  // namespace splox::loop
