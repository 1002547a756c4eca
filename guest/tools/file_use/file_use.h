// Implements Sandbox.useFile of rpc/node.capnp. It is for clients, and agents cannot call it.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// The attached descriptors are the input, and then the output.
Result UseFile(Call& call);

}  // namespace splox::jail
