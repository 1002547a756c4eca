// Serves the methods of Node that make, list and remove volumes.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

// `name` is the node's name for the volume.
kj::Promise<void> CreateVolume(Node& node, ClientPtr client, const std::string& name,
                               uint64_t bytes, rpc::VolumeInfo::Builder info);
kj::Promise<void> RemoveVolume(Node& node, const Client& client, const std::string& name);

void ListVolumes(Node& node, const Client& client, rpc::Node::ListVolumesResults::Builder results);

}  // namespace splox
