// What an actor is to run, and the schedules and webhooks that send it messages.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/cron.h"
#include "rpc/node.capnp.h"

namespace splox {

struct Trigger {
  std::string name;
  std::string message;
  std::optional<Cron> cron;  // A trigger without it is a webhook.
  std::string rule;          // Identifies a schedule to Mail::Due.
  std::string secret;
};

// rpc::ActorSpec as plain data, without the sandbox's spec.
struct ActorSpec {
  // Fails, naming the cause, if the spec is invalid.
  static ActorSpec Read(rpc::ActorSpec::Reader wire);

  std::string program;
  std::string agent;
  std::string overrides;
  uint32_t max_restarts = 0;
  std::vector<Trigger> triggers;
};

}  // namespace splox
