#pragma once

namespace splox::jail {

// Serves the supervisor's requests on `socket`, one at a time, in a child of pid 1. It is the
// subreaper of its command, which is how it knows that command's descendants from all others.
[[noreturn]] void RunWorker(int socket);

}  // namespace splox::jail
