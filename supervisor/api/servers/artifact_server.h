// Answers the calls of Node that list, read and remove artifacts.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

Task<void> ListArtifacts(Node& node, ClientPtr client, std::string run,
                         rpc::Node::ListArtifactsResults::Builder results);
kj::Promise<void> ReadArtifact(Node& node, const Client& client,
                               rpc::Node::ReadArtifactParams::Reader params,
                               rpc::Node::ReadArtifactResults::Builder results);
kj::Promise<void> RemoveArtifact(Node& node, const Client& client, const std::string& id);

}  // namespace splox
