// The methods of a splox.Agent that are tools of its model.
#pragma once

#include "supervisor/tools/requests/request.h"

namespace splox {

// An agent with such methods has one of these among its spec's sources.
inline bool IsMethodSource(std::string_view source) { return source.starts_with("methods:"); }

// Lists them, and lets the run's holder call them.
Task<std::vector<Tool>> OfferMethods(Run& run, std::string source);

// Fails if it has ended.
MethodCall& FindMethodCall(Run& run, const std::string& id);

Task<std::string> TakeMethodResult(Request request);

}  // namespace splox
