// Converts an MCP server's reply to a tool call into a ToolResult.
#pragma once

#include "loop/json.h"
#include "loop/message.h"

namespace splox::loop::mcp {

// `result` is the result of tools/call. The returned value is its text alone, or an object with
// "text", "structured" and "images".
ToolResult ReadCallResult(const Json& result);

}  // namespace splox::loop::mcp
