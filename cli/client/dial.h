#pragma once

#include "cli/node/connection.h"

namespace splox::cli {

// Without a byte order mark.
std::string ReadPem(int file);

// Connects to --node as --identity, and fails with the cause.
kj::Own<kj::AsyncIoStream> Dial(kj::AsyncIoContext& io, const Arguments& arguments);

}  // namespace splox::cli
