#pragma once

#include "supervisor/node.h"

namespace splox {

rpc::Node::Client ServeNode(Node& node);

}  // namespace splox
