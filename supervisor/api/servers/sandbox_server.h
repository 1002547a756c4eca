// The RPC object for a sandbox.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

rpc::Sandbox::Client ServeSandbox(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox);

void WriteInfo(Sandbox& sandbox, const Client& client, bool with_usage,
               rpc::SandboxInfo::Builder info);

}  // namespace splox
