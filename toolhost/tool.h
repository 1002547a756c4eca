// A tool's definition, and what calling it gives.
#pragma once

#include <memory>
#include <string>

#include "base/json_text.h"

namespace splox {

// A shorter description of a tool, which an agent's model is given. See toolhost/share/briefs.py.
struct BriefTool {
  std::string description;
  std::string schema;
  std::string schema_without_target;  // For a sandbox that has no SSH hosts.
};

struct Tool {
  std::string name;
  std::string description;
  std::string schema_text;
  std::shared_ptr<const Json> schema;
  std::string package;   // The key of the tool's package, such as "compute". An own tool has none.
  bool native = false;   // The tool is written in C++, and its Python file is only a stub.
  std::string file;      // For an own tool: "a/b" for tools/a/b.py.
  std::string function;  // For an own tool.
  std::shared_ptr<const BriefTool> brief;  // Only the compute tools have one.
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

  std::string kind;   // The kind of the error, or empty after a success.
  std::string text;   // The value's JSON, or the error's message.
  std::string shown;  // The "shown" field of the result's event, or empty.
};

}  // namespace splox
