#include "supervisor/tools/native/native.h"

#include "supervisor/sandboxes/commands/git_exchange.h"
#include "supervisor/tools/native/compute_download.h"
#include "supervisor/tools/native/compute_exec.h"
#include "supervisor/tools/native/compute_preview.h"
#include "supervisor/tools/native/compute_target.h"
#include "supervisor/tools/native/slow_commands.h"
#include "supervisor/tools/native/targets.h"
#include "supervisor/tools/native/worker_tool.h"

namespace splox {
namespace {

// These have a part in the supervisor. The others are all in guest/tools/.
const std::map<std::string, Task<ToolResult> (*)(Run&, const Json&)> kNativeTools = {
    {"compute_download", ComputeDownload}, {"compute_exec", ComputeExec},
    {"repo_clone", git::RepoClone},        {"repo_pull", git::RepoPull},
    {"compute_preview", ComputePreview},   {"compute_target", ComputeTarget},
    {"repo_push", git::RepoPush},          {"compute_job", ComputeJob},
};

}  // namespace

kj::Promise<ToolResult> CallNativeTool(Run& run, const std::string& name, const Json& arguments,
                                       double worker_seconds) {
  // The `target` of repo_diff is a revision, and these two deal with their target themselves.
  const bool is_routed =
      name.starts_with("compute_") && name != "compute_download" && name != "compute_target";
  if (is_routed && NamesAnotherMachine(arguments)) {
    return CallOnTarget(run, name, arguments, worker_seconds);
  }
  const auto native = kNativeTools.find(name);
  if (native != kNativeTools.end()) return native->second(run, arguments);
  return CallInWorker(run, name, arguments, std::vector<Fd>(), worker_seconds);
}

}  // namespace splox
