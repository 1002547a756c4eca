// Sends a message to an actor, and shows its answer.
#pragma once

#include "cli/runs/follow.h"

namespace splox::cli {

// Pipelined: a refusal shows in the first call that is waited for.
rpc::Actor::Client GetActor(Connection& connection, std::string name);

struct Sending {
  std::string message;
  std::string key;
  bool wait = true;
  std::function<void(RunView&)> prepare = [](RunView&) {};
  // If set, this replaces Follow.
  std::function<void(rpc::Run::Client, RunView&, FollowOptions)> follow;
};

enum class Answered : uint8_t { kCompleted, kCancelled, kOtherwise };

// Follows the run through its restarts. Ctrl-C withdraws the message.
Answered SendToActor(Connection& connection, rpc::Actor::Client actor, const Sending& sending,
                     const Arguments& arguments);

// Refuses the options that choose who answers, since the actor decides that.
void RefuseRunOptions(const Arguments& arguments);

}  // namespace splox::cli
