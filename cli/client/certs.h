#pragma once

#include "cli/command.h"

namespace splox::cli {

// The command `certs`.
int MakeCertificates(const Arguments& arguments);

}  // namespace splox::cli
