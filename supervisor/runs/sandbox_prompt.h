// Words what a model is told of its sandbox in the system prompt.
#pragma once

#include <string>

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Returns the prompt's section. Providers cache a prompt only while it stays the same, so the text
// depends on nothing but the spec and the kind of host. It names no path of the host.
std::string DescribeSandbox(const Sandbox& sandbox);

// Says in whole sentences what the network reaches.
std::string DescribeNetwork(const NetworkSpec& network);

}  // namespace splox
