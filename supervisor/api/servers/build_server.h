// The RPC objects for the build of an image, and for its steps.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

rpc::ImageBuild::Client ServeImageBuild(Node& node, ClientPtr client,
                                        rpc::Node::BuildImageParams::Reader params);

}  // namespace splox
