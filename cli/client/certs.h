// The command `certs`, which makes the certificates for remote connections.
#pragma once

#include "cli/command.h"

namespace splox::cli {

int MakeCertificates(const Arguments& arguments);

}  // namespace splox::cli
