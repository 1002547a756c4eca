// Answers Node.status.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

// As far as the client may know it.
void WriteStatus(Node& node, const Client& client, rpc::NodeStatus::Builder status);

}  // namespace splox
