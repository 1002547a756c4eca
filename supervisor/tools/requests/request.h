// One request that code in a sandbox makes of the node, besides calls of tools. See
// docs/internals/protocols.md.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "supervisor/runs/service.h"
#include "supervisor/tools/requests/request_fields.h"

namespace splox {

// A request's name has a dot, which no tool's name has.
inline bool IsRequest(std::string_view name) { return name.find('.') != std::string_view::npos; }

struct Request {
  std::shared_ptr<Run> run;
  std::shared_ptr<Service> service;  // Null if the run's own sandbox asks.
  std::shared_ptr<const Json> arguments;
  std::function<void(const std::string&)> tell;  // Sends the asker JSON, ahead of the answer.

  // Decodes the arguments as one of the structs in request_fields.h.
  template <typename Fields>
  Fields As() const {
    return Fields::Decode(*arguments);
  }
};

// Fails in the same words for a run of another sandbox as for one that does not exist.
RunRecord RunOfCallersSandbox(Store& store, const Request& request, const std::string& id);

}  // namespace splox
