// Answers Node.status.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

// Writes only what the client may see.
void WriteStatus(Node& node, const Client& client, rpc::NodeStatus::Builder status);

}  // namespace splox
