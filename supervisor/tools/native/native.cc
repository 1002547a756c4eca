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

using NativeParts = NativeTools::Parts;

template <git::Action action>
Task<ToolResult> CallRepoTool(const NativeParts& parts, Run& run, const Json& arguments) {
  return git::Perform(action, parts.mirrors, run.sandbox(), {{"SPLOX_RUN_TOKEN", run.token()}},
                      arguments);
}

// These tools and compute_exec run at least partly in the supervisor. The others are wholly in
// guest/tools/.
const std::map<std::string, Task<ToolResult> (*)(const NativeParts&, Run&, const Json&)>
    kNativeTools = {
        {"compute_download",
         [](const NativeParts& parts, Run& run, const Json& arguments) {
           return ComputeDownload(
               {parts.database, parts.space, parts.artifacts, parts.shares, parts.relays}, run,
               arguments);
         }},
        {"compute_job", [](const NativeParts&, Run& run,
                           const Json& arguments) { return ComputeJob(run, arguments); }},
        {"compute_preview",
         [](const NativeParts& parts, Run& run, const Json& arguments) {
           return ComputePreview(parts.loop, parts.database, parts.shares, run, arguments);
         }},
        {"compute_target",
         [](const NativeParts& parts, Run& run, const Json& arguments) {
           return ComputeTarget(parts.relays, run, arguments);
         }},
        {"repo_clone", CallRepoTool<git::Action::kClone>},
        {"repo_pull", CallRepoTool<git::Action::kPull>},
        {"repo_push", CallRepoTool<git::Action::kPush>},
};

}  // namespace

kj::Promise<ToolResult> NativeTools::Call(Run& run, const std::string& name, const Json& arguments,
                                          double worker_seconds,
                                          jail::OutputHandler on_output) const {
  // The `target` of repo_diff is a revision, and these two deal with their target themselves.
  const bool is_routed =
      name.starts_with("compute_") && name != "compute_download" && name != "compute_target";
  if (is_routed && NamesAnotherMachine(arguments)) {
    return CallOnTarget(parts_.relays, run, name, arguments, worker_seconds);
  }
  if (name == "compute_exec") return ComputeExec(run, arguments, std::move(on_output));
  const auto native = kNativeTools.find(name);
  if (native != kNativeTools.end()) return native->second(parts_, run, arguments);
  return CallInWorker(run, name, arguments, std::vector<Fd>(), worker_seconds,
                      std::move(on_output));
}

}  // namespace splox
