// Copies a directory of the host into a sandbox.
#pragma once

#include "cli/node/connection.h"

namespace splox::cli {

// Copies the contents of `directory` to `path` in the sandbox. It prints nothing, and leaves no
// thread running.
void UploadTree(Connection& connection, rpc::Sandbox::Client& sandbox, const std::string& directory,
                const std::string& path);

}  // namespace splox::cli
