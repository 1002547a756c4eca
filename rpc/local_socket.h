// Unix stream sockets named by a path of any length.
#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <filesystem>

namespace splox::rpc {

// The node's socket in its state directory.
inline constexpr char kNodeSocket[] = "node.sock";
// This file is beside the socket if the node could not read some sandboxes' records. `splox-node
// doctor` shows it. Each line has a problem, a tab and the fix.
inline constexpr char kBadRecordsFile[] = "bad-records-1";

// A blocking, connected socket. On failure the result holds no descriptor and errno says why.
kj::AutoCloseFd ConnectLocal(const std::filesystem::path& path);

// Replaces whatever is at `path`. Nobody can connect before `mode` and `group` are in place.
kj::AutoCloseFd ListenLocal(const std::filesystem::path& path, mode_t mode, gid_t group);

}  // namespace splox::rpc
