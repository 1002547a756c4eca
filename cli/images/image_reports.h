// Formats images, for a person or as JSON.
#pragma once

#include <string>
#include <vector>

#include "rpc/node.capnp.h"

namespace splox::cli {

std::string ReportImage(rpc::ImageInfo::Reader image, bool json);
std::string ReportImageInFull(rpc::ImageInfo::Reader image, bool json);
std::string ReportImages(capnp::List<rpc::ImageInfo>::Reader images, bool json);
std::string ReportRemovedImages(const std::vector<std::string>& names, uint64_t freed_bytes,
                                bool json);

}  // namespace splox::cli
