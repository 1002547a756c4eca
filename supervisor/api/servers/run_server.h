// The RPC objects for a run in progress, and for one that has ended.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

// `lease` is held for as long as the object is.
rpc::Run::Client ServeRun(Node& node, ClientPtr client, std::shared_ptr<Run> run,
                          std::shared_ptr<Sandbox> lease);

// Serves a run that has ended, from its stored record.
rpc::Run::Client ServeStoredRun(Node& node, ClientPtr client, RunRecord record);

}  // namespace splox
