// Formats the node's status, for a person or as one line of JSON.
#pragma once

#include <string>

#include "rpc/node.capnp.h"

namespace splox::cli {

std::string ReportStatus(rpc::NodeStatus::Reader status, bool json);
std::string ReportShutdown(bool was_running, bool json);
std::string ReportReload(rpc::Node::ReloadResults::Reader reloaded, bool json);
std::string ReportDrain(bool draining, bool drained, bool json);

}  // namespace splox::cli
