#pragma once

#include "supervisor/node.h"

namespace splox {

// `lease` is held for as long as the object is.
rpc::Run::Client ServeRun(Node& node, std::shared_ptr<Run> run, std::shared_ptr<Sandbox> lease);

// A run that has ended.
rpc::Run::Client ServeStoredRun(Node& node, RunRecord record);

}  // namespace splox
