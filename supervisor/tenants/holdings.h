// Counts what a client's calls and objects make the node hold.
#pragma once

#include <cstddef>
#include <functional>
#include <list>

namespace splox {

// What the node holds for a client, and counts against its limits. All the connections of a tenant
// share one of these, so that more connections give it no more room. Each connection of an admin
// has its own.
struct Holdings {
  size_t calls = 0;  // In progress.
  size_t bytes_in_calls = 0;
  size_t objects = 0;
  size_t questions = 0;       // Calls that the client has not said it has finished with.
  size_t bytes_received = 0;  // Of messages that are arriving, or are still in use.
  std::list<std::function<size_t()>> backlogs;  // For each connection, the bytes yet to be sent.
};

}  // namespace splox
