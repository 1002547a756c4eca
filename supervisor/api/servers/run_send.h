// Serves Run.send, which gives a run in progress another message.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

// Returns the message's id once the message is on disk. Calls for one run are stored in the order
// in which they were made.
Task<std::string> SendToRun(Node& node, std::shared_ptr<Run> run,
                            rpc::Run::SendParams::Reader params);

// Fails, with the command that continues the run's chat.
[[noreturn]] void RefuseToSendToEnded(const RunRecord& record);

}  // namespace splox
