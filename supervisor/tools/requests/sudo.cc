#include "supervisor/tools/requests/sudo.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "jail/protocol/layout.h"
#include "supervisor/tools/arguments.h"
#include "supervisor/tools/native/targets.h"
#include "supervisor/tools/native/worker_tool.h"

namespace splox {
namespace {

// What tools.after sees. The output and the exit status go to sudo.
constexpr char kSudoHasStarted[] =
    R"({"success":null,"exit_code":null,"stdout":"","stderr":"","duration_ms":0,)"
    R"("cause":"running","status":"running","omitted_bytes":0})";

// `env` has only what differs from root's usual variables, which keeps secrets out of it.
std::string ExecArgumentsOf(const Request& request) {
  const auto asked = request.As<SudoCommand>();
  Variables variables = asked.env.get<Variables>();
  variables.erase("SPLOX_RUN_TOKEN");
  const std::vector<std::string> usual =
      request.run->sandbox().environment().Entries("root", {}, asked.has_terminal);
  const std::set<std::string> entries(usual.begin(), usual.end());
  std::erase_if(variables,
                [&](const auto& each) { return entries.contains(each.first + "=" + each.second); });
  return ObjectText({{"command", Dump(asked.command)},
                     {"user", EncodeJsonString("root")},
                     {"cwd", Dump(asked.cwd)},
                     {"env", Dump(Json(variables))}});
}

// `arguments` are as tools.before has left them.
Task<ToolResult> StartForSudo(Request request, Json arguments) {
  Run& run = *request.run;
  const auto asked = request.As<SudoCommand>();
  if (arguments["background"] == true || arguments["restart"] == true ||
      !arguments["stdin"].is_null() || NamesAnotherMachine(arguments)) {
    Fail("hooks/tools.py set background, restart, stdin or target, which sudo cannot follow.");
  }
  const std::string command = arguments["command"];
  if (command.size() > jail::kMaxScriptBytes) Fail("the command is longer than 1 MiB.");
  if (command.find('\0') != std::string::npos) Fail("a command cannot hold a NUL.");
  Variables variables;
  if (!arguments["env"].is_null()) variables = arguments["env"].get<Variables>();
  if (const auto problem = FindProblem(variables)) Fail(*problem);
  variables["SPLOX_RUN_TOKEN"] = run.token();
  std::vector<std::string> env = run.sandbox().environment().Entries(
      arguments["user"] == "root" ? "root" : "", variables, asked.has_terminal);
  arguments["rendezvous"] = asked.rendezvous;
  arguments["terminal"] = asked.has_terminal;
  arguments["umask"] = asked.umask;
  auto started = CallInWorker(run.sandbox().jail(), std::move(env), run.config().tool_timeout,
                              "sudo", arguments, std::vector<Fd>());
  const ToolResult result = co_await started;
  if (!result.ok()) co_return result;
  co_return ToolResult::Value(kSudoHasStarted);
}

}  // namespace

Task<std::string> SudoRequests::GrantSudo(Request request) {
  Run& run = *request.run;
  const std::string absent =
      parts_.catalog.WhyAbsent(run.sandbox().tenant(), "compute", "compute_exec");
  if (!absent.empty()) Fail("it needs compute_exec, which cannot be called: " + absent);
  AddedTool tool;
  tool.tool = *parts_.catalog.projection().Find("compute_exec");
  tool.call = [&](const std::string& text, const CallTerms&) {
    Json arguments = ParseJson(text);
    FillDefaults(tool.tool, arguments);
    return StartForSudo(request, std::move(arguments)).Promise();
  };
  // The call's own scan would wait for the harness's setup.sh, which may be what is asking.
  if (toolhost::ToolHost* host = run.tool_host()) {
    co_await host->Rescan(run.config().tool_timeout, toolhost::ToolHost::Use::kIdle);
  }
  const auto standing = [&] { return parts_.runs.Standing(run.sandbox(), ""); };
  auto called =
      parts_.dispatcher.Call(request.run, tool.tool.name, ExecArgumentsOf(request), 0,
                             {.name = Caller::kSandbox, .tool = &tool, .successor = standing});
  const ToolResult result = co_await called;
  if (result.kind == error_kind::kDenied) Fail("denied: " + result.text);
  if (!result.ok()) Fail(result.text);
  co_return "null";
}

}  // namespace splox
