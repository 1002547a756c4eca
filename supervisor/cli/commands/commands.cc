#include "supervisor/cli/commands/commands.h"

namespace splox::cli {

std::span<const Command* const> AllCommands() {
  static constexpr const Command* kAll[] = {
      &kRun,           &kExec,           &kTools,       &kCall,
      &kHarness,       &kHarnessInit,    &kSandbox,     &kSandboxCreate,
      &kSandboxList,   &kSandboxInspect, &kSandboxStop, &kSandboxStart,
      &kSandboxRemove, &kServe,          &kStatus,      &kShutdown,
  };
  return kAll;
}

}  // namespace splox::cli
