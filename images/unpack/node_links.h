// Recognises the links that the node itself puts on a disk, so that diffs, commits and exports can
// leave them out.
#pragma once

#include <string>

namespace splox::images {

// Whether the entry `name` of `parent`, which is at `path`, is one of the links of
// jail/protocol/node_links.h, or a directory that is there only to hold such links.
bool IsPutByNode(int parent, const std::string& name, const std::string& path);

}  // namespace splox::images
