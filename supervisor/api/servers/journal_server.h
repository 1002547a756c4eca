// The RPC object through which splox-loop stores a run's events and reads its history.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

// Only splox-loop gets this object. It is no part of the public API.
rpc::Journal::Client ServeJournal(Node& node, std::shared_ptr<Run> run);

}  // namespace splox
