#pragma once

#include "loop/json.h"
#include "loop/message.h"

namespace splox::loop::mcp {

// The result of tools/call as a tool's: its text alone, or an object of "text", "structured" and
// "images".
ToolResult ReadCallResult(const Json& result);

}  // namespace splox::loop::mcp
