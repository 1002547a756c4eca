// Every call of a tool starts here.
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/tools/native/native.h"
#include "supervisor/tools/packages.h"

namespace splox {

struct Caller {
  static constexpr std::string_view kSandbox = "sandbox";  // Code that imported the tool.

  std::string_view name;            // As the audit log has it. It lasts as long as the call.
  const AddedTool* tool = nullptr;  // One that it brings for this call, and keeps as long.

  // If this is set, the call outlasts its run, unless that is cancelled. It gives the run that
  // takes over the call's wait for an approval, since nobody can decide one of an ended run.
  std::function<std::shared_ptr<Run>()> heir = nullptr;
};

class Dispatcher {
 public:
  struct Parts {
    EventLoop& loop;
    AuditLog& audit;
    ToolCatalog& catalog;
    Packages& packages;
    const NativeTools& native_tools;
  };

  explicit Dispatcher(const Parts& parts) : parts_(parts) {}

  // The one road of a tool call, whoever makes it: audit it, check the arguments, ask
  // hooks/tools.py, run the tool. `arguments` is JSON text; `timeout_seconds` bounds the tool, and
  // in a standing run each hook and import too. Zero leaves each its own limit.
  kj::Promise<ToolResult> Call(std::shared_ptr<Run> run, std::string name, std::string arguments,
                               double timeout_seconds, Caller caller);

 private:
  const Parts parts_;
};

}  // namespace splox
