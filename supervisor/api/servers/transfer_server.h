// Serves Node.importSandbox, Node.backup and Sandbox.exportTo.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

void StartImport(Node& node, SandboxImport asked, rpc::Node::ImportSandboxResults::Builder results);

kj::Promise<void> SendExport(Node& node, SandboxPtr sandbox, bool with_checkpoints,
                             rpc::ByteSink::Client sink);
kj::Promise<void> SendBackup(Node& node, rpc::ByteSink::Client sink);

}  // namespace splox
