#include "guest/tools/table.h"

#include "guest/init/spawn.h"
#include "guest/sessions/interpreter.h"
#include "guest/sessions/job_tools.h"
#include "guest/sessions/services.h"
#include "guest/sessions/shell_tool.h"
#include "guest/sudo/keeper.h"
#include "guest/tools/call.h"
#include "guest/tools/copy.h"
#include "guest/tools/file_use/file_use.h"
#include "guest/tools/file_user.h"
#include "guest/tools/files/files.h"
#include "guest/tools/processes.h"
#include "guest/tools/programs.h"
#include "guest/tools/repo/tools.h"
#include "guest/tools/search/tools.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

struct Entry {
  std::string_view name;
  Result (*run)(Call&);
};

// Each is described, for models and for the argument check, in toolhost/packages/.
const std::initializer_list<Entry> kTools = {
    // Files and search.
    {"compute_read_file", ComputeReadFile},
    {"compute_write_file", ComputeWriteFile},
    {"compute_edit", ComputeEdit},
    {"compute_view", ComputeView},
    {"compute_grep", ComputeGrep},
    {"compute_glob", ComputeGlob},

    // Repositories.
    {"repo_status", RepoStatus},
    {"repo_diff", RepoDiff},
    {"repo_log", RepoLog},
    {"repo_show", RepoShow},
    {"repo_commit", RepoCommit},
    {"repo_branch", RepoBranch},
    {"repo_checkout", RepoCheckout},
    {"repo_restore", RepoRestore},
    {"repo_apply", RepoApply},
    {"repo:survey", SurveyCheckout},
    {"repo:clone", MakeCheckout},
    {"repo:merge", MergeFetched},
    {"repo:plan_push", PlanPush},
    {"repo:bundle", SendBundle},
    {"repo:record_push", RecordPush},

    // Copying in and out. Only the last is a tool for agents.
    {"receive_file", ReceiveFile},
    {"use_file", UseFile},
    {"copy_in", CopyIn},
    {"copy_out", CopyOut},
    {"compute_download", Download},

    // For the supervisor's choice of the tools to offer, and of what to do with an idle sandbox.
    {"find_programs", FindPrograms},
    {"has_processes", HasProcesses},
};

// These pass the call on to a process that outlives it.
const std::map<std::string, ToolAnswer (*)(Call&)> kSessionTools = {
    {"compute_exec", StartJob},
    {"compute_job", CallJob},
    {"compute_python", [](Call& call) { return CallInterpreter(call, kPython); }},
    {"compute_shell", CallShell},
    {"has_services", HasServices},
    {"start_services", StartServices},
    {"sudo", StartSudoKeeper},
};

Result WithNote(Result result, const Call& call) {
  if (call.note.empty() || !result.is_object()) return result;
  const std::string message = result.value("message", "");
  result["message"] = message + (message.empty() ? "" : " ") + call.note;
  return result;
}

}  // namespace

ToolAnswer AnswerCall(const ToolCall& request, std::vector<Fd> attached, int supervisor,
                      int children) {
  std::optional<ToolAnswer> passed_on;
  const ToolAnswer answer = AnswerWith([&] {
    Call call(request, std::move(attached), supervisor, children);
    if (call.as_root()) RequireRootUser();
    if (const auto found = kSessionTools.find(request.name()); found != kSessionTools.end()) {
      passed_on = found->second(call);
      return Result();
    }
    for (const auto& [name, run] : kTools) {
      if (name != request.name()) continue;
      const FileUser user(ChooseLogin(request.account(), call.as_root()));
      return WithNote(run(call), call);
    }
    Fail("this sandbox was started by an older node, which lacks " + request.name() +
         ". Stop and start the sandbox.");
  });
  return passed_on.value_or(answer);
}

}  // namespace splox::jail
