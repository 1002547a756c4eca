// Keeps a pull from downloading the layers that the node has.
#pragma once

#include "cli/images/sources.h"
#include "cli/node/connection.h"

namespace splox::cli {

// Puts an empty file for each such layer into the OCI layout, where skopeo takes it for the blob.
// If the registry cannot be asked, it does nothing, and the download reports why.
void StandInForKnownLayers(Connection& connection, const ImageSource& source,
                           const std::filesystem::path& layout);

}  // namespace splox::cli
