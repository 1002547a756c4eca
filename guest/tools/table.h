// Dispatches a tool call to the tool that runs it in the worker.
#pragma once

#include <vector>

#include "base/errors.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// Runs the tool that `request` names. `children` is from WatchChildren.
ToolAnswer AnswerCall(const ToolCall& request, std::vector<Fd> attached, int supervisor,
                      int children);

}  // namespace splox::jail
