#pragma once

#include "cli/node/connection.h"

namespace splox::cli {

// Copies what `directory` holds to `path` in the sandbox, quietly. No thread of it stays.
void UploadTree(Connection& connection, rpc::Sandbox::Client& sandbox, const std::string& directory,
                const std::string& path);

}  // namespace splox::cli
