// A tool's definition, and what calling it gives.
#pragma once

#include <memory>
#include <string>

#include "base/json_text.h"

namespace splox {

struct Tool {
  std::string name;
  std::string description;
  std::string schema_text;
  std::shared_ptr<const Json> schema;
  std::string package;   // For a tool of the projection: "compute".
  bool native = false;   // Its file there only forwards to the node.
  std::string file;      // For an own tool: "a/b" for tools/a/b.py.
  std::string function;  // For an own tool.
};

// The kinds of error that the API promises.
namespace error_kind {
inline constexpr char kUnknownTool[] = "unknown_tool";
inline constexpr char kInvalidArguments[] = "invalid_arguments";
inline constexpr char kDenied[] = "denied";
inline constexpr char kFailed[] = "failed";
inline constexpr char kTimeout[] = "timeout";
inline constexpr char kCrashed[] = "crashed";
}  // namespace error_kind

struct ToolResult {
  static ToolResult Value(std::string json) { return {.text = std::move(json)}; }
  static ToolResult Error(std::string kind, std::string message) {
    return {std::move(kind), std::move(message)};
  }

  bool ok() const { return kind.empty(); }

  std::string kind;   // Of the error.
  std::string text;   // The value's JSON, or the error's message.
  std::string shown;  // For a run's model: the "shown" of the result's event, or empty.
};

}  // namespace splox
