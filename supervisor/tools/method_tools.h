// The methods of a splox.Agent that are tools of its model.
#pragma once

#include "supervisor/tools/requests/request.h"

namespace splox {

// An agent that has such methods lists a source of this form in its spec.
inline bool IsMethodSource(std::string_view source) { return source.starts_with("methods:"); }

// Lists the methods of `source`, and adds them to the run as tools.
Task<std::vector<Tool>> OfferMethods(Run& run, std::string source);

// Fails if the method's call has already ended.
MethodCall& FindMethodCall(Run& run, const std::string& id);

Task<std::string> TakeMethodResult(Request request);

}  // namespace splox
