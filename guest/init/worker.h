// A worker is a child of pid 1 that runs commands and tool calls for the supervisor.
#pragma once

namespace splox::jail {

// Serves the supervisor's requests on `socket`, one at a time. The worker is the subreaper of its
// command, which is how it tells that command's descendants from all other processes.
[[noreturn]] void RunWorker(int socket);

}  // namespace splox::jail
