// Finds the supervisor's socket, and starts a supervisor if there is none.
#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <string>
#include <vector>

#include "cli/node/locations.h"

namespace splox::cli {

std::vector<std::string> SupervisorArgv(const NodeLocation& location);

// Holds no descriptor if no node serves the directory.
kj::AutoCloseFd FindNode(const NodeLocation& location);

// The process that listens on the other side. Zero if it is outside our pid namespace.
pid_t PeerPid(int socket);

struct StartedNode {
  kj::AutoCloseFd socket;
  bool ours;  // False if another command started the node first.
};

// Starts the node in the background. It exits after ten idle minutes.
StartedNode StartNode(const NodeLocation& location);

}  // namespace splox::cli
