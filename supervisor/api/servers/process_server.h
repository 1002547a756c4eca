// The RPC object for a command, or a copy of files, in a sandbox.
#pragma once

#include "supervisor/api/node.h"
#include "supervisor/images/scratch_jail.h"
#include "supervisor/sandboxes/sandbox.h"
#include "supervisor/tenants/client.h"

namespace splox {

// Serves Sandbox.exec. The process holds `sandbox`, and so keeps an ephemeral one alive.
void StartProcess(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                  rpc::Sandbox::ExecParams::Reader params,
                  rpc::Sandbox::ExecResults::Builder results);

// The same for Sandbox.copyIn and copyOut. A worker does the copying, and only bytes pass here.
void StartCopyIn(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                 rpc::Sandbox::CopyInParams::Reader params,
                 rpc::Sandbox::CopyInResults::Builder results);
// If `copy` is set, the files are read there, and the sandbox need not run.
void StartCopyOut(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                  ScratchJail::Ptr copy, rpc::Sandbox::CopyOutParams::Reader params,
                  rpc::Sandbox::CopyOutResults::Builder results);

void StartFileUse(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox,
                  rpc::Sandbox::UseFileParams::Reader params,
                  rpc::Sandbox::UseFileResults::Builder results);

}  // namespace splox
