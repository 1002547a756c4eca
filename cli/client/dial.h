// Connects to a remote node over TLS.
#pragma once

#include "cli/node/connection.h"

namespace splox::cli {

// Returns the file's text without a byte order mark.
std::string ReadPem(int file);

// Connects to --node with the certificate of --identity. Throws an error that names the cause.
kj::Own<kj::AsyncIoStream> Dial(kj::AsyncIoContext& io, const Arguments& arguments);

}  // namespace splox::cli
