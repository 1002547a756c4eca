// Every call of a tool starts here.
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/tools/native/native.h"
#include "supervisor/tools/packages.h"

namespace splox {

struct Caller {
  static constexpr std::string_view kSandbox = "sandbox";  // Code that imported the tool.

  std::string_view name;  // The caller's name in the audit log. It must outlive the call.
  // A tool that the caller supplies for this call only. It must outlive the call.
  const AddedTool* tool = nullptr;

  // If this is set, the call outlasts its run, unless the run is cancelled. The function returns
  // the run that takes over a pending approval, because nobody can decide an approval of a run that
  // has ended.
  std::function<std::shared_ptr<Run>()> successor = nullptr;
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

  // Every tool call takes these steps, whoever makes it: write the audit entry, check the
  // arguments, ask hooks/tools.py, and run the tool. `arguments` is JSON text. `timeout_seconds`
  // limits the tool, and in a standing run also each hook and import. With zero, each has its
  // default limit.
  kj::Promise<ToolResult> Call(std::shared_ptr<Run> run, std::string name, std::string arguments,
                               double timeout_seconds, Caller caller);

 private:
  const Parts parts_;
};

}  // namespace splox
