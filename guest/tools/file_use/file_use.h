// Sandbox.useFile of rpc/node.capnp, which is no tool for agents.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// Attached: the input, and then the output.
Result UseFile(Call& call);

}  // namespace splox::jail
