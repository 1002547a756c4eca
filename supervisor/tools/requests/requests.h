// What code in a sandbox asks of the node, besides calls of tools. See docs/internals/protocols.md.
#pragma once

#include "supervisor/api/node.h"
#include "supervisor/runs/service.h"

namespace splox {

// These have a dot, which no tool's name has.
inline bool IsRequest(std::string_view name) { return name.find('.') != std::string_view::npos; }

struct Request {
  Node& node;
  std::shared_ptr<Run> run;
  std::shared_ptr<Service> service;  // Null if the run's own sandbox asks.
  std::shared_ptr<const Json> arguments;
  std::function<void(const std::string&)> tell;  // Sends the asker JSON, ahead of the answer.

  const Json& operator[](const char* key) const;
};

// Gives JSON. Dropping the promise cancels it. The run's end does so only if it needs the run's
// loop, or if the run was cancelled.
kj::Promise<std::string> Answer(const std::string& name, const Request& request);

}  // namespace splox
