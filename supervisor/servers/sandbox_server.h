#pragma once

#include "supervisor/node.h"

namespace splox {

rpc::Sandbox::Client ServeSandbox(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox);

// Everything but the usage.
void WriteInfo(Sandbox& sandbox, const Client& client, rpc::SandboxInfo::Builder info);

}  // namespace splox
