// `splox-node image build` for a Dockerfile.
#pragma once

#include "cli/command.h"

namespace splox::cli {

int BuildDockerfile(const Arguments& arguments);

}  // namespace splox::cli
