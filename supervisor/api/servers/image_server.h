// The calls about images, whichever object they are made on.
#pragma once

#include "supervisor/api/node.h"
#include "supervisor/images/image_job.h"

namespace splox {

rpc::ImageJob::Client ServeImageJob(Node& node, ClientPtr client, std::shared_ptr<ImageJob> job);

void ListImages(Node& node, const Client& client, rpc::Node::ListImagesResults::Builder results);
void InspectImage(Node& node, const Client& client, const std::string& given,
                  rpc::ImageInfo::Builder info);
uint32_t CountKnownLayers(Node& node, capnp::List<capnp::Text>::Reader wire);

// Both functions return the number of bytes that they freed.
kj::Promise<uint64_t> RemoveImage(Node& node, const std::string& name);
kj::Promise<uint64_t> PruneImages(Node& node, bool all,
                                  rpc::Node::PruneImagesResults::Builder results);

// Removes the images that had this name, and that no sandbox uses.
void PruneReplaced(Node& node, const std::string& name);

}  // namespace splox
