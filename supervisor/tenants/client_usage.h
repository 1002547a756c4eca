// Counts the calls, objects and buffers that the node keeps for a client, so they can be limited.
#pragma once

#include <cstddef>
#include <functional>
#include <list>

namespace splox {

// All the connections of a tenant share one of these, so that opening more connections does not
// raise its limits. Each connection of an admin has its own.
struct ClientUsage {
  size_t calls = 0;  // Calls that are in progress.
  size_t bytes_in_calls = 0;
  size_t objects = 0;
  size_t questions = 0;       // Calls for which the client has not yet sent Finish.
  size_t bytes_received = 0;  // The size of messages that are arriving or still in use.
  std::list<std::function<size_t()>> backlogs;  // For each connection, the bytes yet to be sent.
};

}  // namespace splox
