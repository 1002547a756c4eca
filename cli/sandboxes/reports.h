// Formats sandboxes, for a person or as one line of JSON.
#pragma once

#include <string>
#include <string_view>

#include "rpc/node.capnp.h"

namespace splox::cli {

std::string StateName(rpc::SandboxInfo::Reader info);
std::string ReportSandbox(rpc::SandboxInfo::Reader info, bool json);
std::string ReportSandboxes(capnp::List<rpc::SandboxInfo>::Reader sandboxes, bool json);
std::string ReportSandboxState(std::string_view name, std::string_view state, bool json);
std::string ReportNetwork(rpc::SandboxInfo::Reader info, bool json);
std::string ReportUpdate(rpc::SandboxInfo::Reader info, capnp::List<capnp::Text>::Reader pending,
                         bool json);

// Says on standard error that each writable mount is a host directory, and then `consequence`.
void NotifyOfMounts(rpc::SandboxInfo::Reader info, std::string_view consequence,
                    bool read_only_too = false);

}  // namespace splox::cli
