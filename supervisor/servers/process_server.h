#pragma once

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Serves Sandbox.exec. The process holds `sandbox`, and so keeps an ephemeral one alive.
void StartProcess(std::shared_ptr<Sandbox> sandbox, rpc::Sandbox::ExecParams::Reader params,
                  rpc::Sandbox::ExecResults::Builder results);

}  // namespace splox
