// Reads the manifests of an OCI layout or a Docker archive.
#pragma once

#include <string>

#include "images/image.pb.h"

namespace splox::images {

// If the directory `source` is an OCI layout or what `docker save` wrote, fills in the layers and
// the config of its image for this machine. `tag` chooses among several.
void FindImage(int source, const std::string& tag, Unpacked& found);

// Fills in the fields that come from the config.
void ReadConfig(const std::string& text, Image& image);

}  // namespace splox::images
