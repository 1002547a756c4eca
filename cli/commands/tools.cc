// The commands `tools` and `call`.
#include "cli/commands/commands.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

rpc::Run::Client StandingRun(Connection& connection, const Arguments& arguments) {
  auto request = GetSandbox(connection.node(), arguments.Text("--sandbox")).standingRunRequest();
  request.setName(arguments.Text("--run"));
  return request.send().getRun();
}

std::string ReportTools(capnp::List<rpc::Tool>::Reader tools, bool json) {
  if (json) {
    // Schemas are passed on as text, like every JSON value of the RPC, so no number is rounded.
    std::string list;
    for (const auto tool : tools) {
      std::string entry = DumpJson({{"name", AsView(tool.getName())},
                                    {"description", AsView(tool.getDescription())},
                                    {"source", AsView(tool.getSource())}});
      entry.insert(entry.size() - 1, ",\"input_schema\":" + std::string(tool.getInputSchema()));
      list += (list.empty() ? "" : ",") + entry;
    }
    return Escape("[" + list + "]\n");
  }
  std::vector<std::vector<std::string>> rows = {{"NAME", "SOURCE", "DESCRIPTION"}};
  for (const auto tool : tools) {
    const std::string_view description = AsView(tool.getDescription());
    rows.push_back({tool.getName(), tool.getSource(),
                    OneLine(description.substr(0, description.find('\n')), 100)});
  }
  return Table(rows);
}

std::string ReportToolResult(rpc::ToolResult::Reader result) {
  if (result.isValue()) {
    return Escape(R"({"ok":true,"result":)" + std::string(result.getValue()) + "}\n");
  }
  return JsonLine({{"ok", false},
                   {"error",
                    {{"kind", AsView(result.getError().getKind())},
                     {"message", AsView(result.getError().getMessage())}}}});
}

int Tools(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto run = StandingRun(connection, arguments);
  const auto response = connection.Wait(run.toolsRequest().send());
  Print(ReportTools(response.getTools(), arguments.json()));
  for (const auto problem : response.getProblems()) Notify(AsView(problem));
  return 0;
}

// Tells the user that the call awaits approval, since the command would otherwise look hung.
kj::Promise<void> NoticeApproval(Connection& connection, rpc::Run::Client run) {
  return connection.timer()
      .afterDelay(kj::SECONDS)
      .then([run]() mutable { return run.inspectRequest().send(); })
      .then([&connection, run](auto response) mutable -> kj::Promise<void> {
        const auto info = response.getInfo();
        if (info.getApprovals().size() == 0) return NoticeApproval(connection, run);
        Notify(kj::str("waiting for approval (", info.getApprovals()[0].getReason(),
                       "): splox-node runs approve ", info.getId())
                   .cStr());
        return kj::READY_NOW;
      })
      .catch_([](kj::Exception&&) {});
}

int Call(const Arguments& arguments) {
  const double timeout = arguments.Seconds("--timeout");
  const std::string json = TextOrStdin(arguments.Text("JSON"));
  Connection& connection = Connection::Reach(arguments);
  auto run = StandingRun(connection, arguments);
  auto request = run.callRequest();
  request.setTool(arguments.Text("TOOL"));
  request.setArguments(arguments.Has("JSON") ? json : "{}");
  request.setTimeoutSeconds(timeout);
  const auto noticed = NoticeApproval(connection, run).eagerlyEvaluate(nullptr);
  const auto response = connection.Wait(request.send());
  Print(ReportToolResult(response.getResult()));
  return response.getResult().isValue() ? 0 : 1;
}

constexpr Option kSandboxOption{"-s,--sandbox", "NAME", "The sandbox", Option::kRequired};
constexpr Option kToolsOptions[] = {kSandboxOption};
constexpr Option kCallOptions[] = {
    {"TOOL", "", "A name that `splox-node tools` lists", Option::kRequired},
    {"JSON", "", "Its arguments as an object, or - for standard input (default: {})"},
    kSandboxOption,
    {"--run", "RUN", "Use another standing run, with a tool host of its own"},
    {"--timeout", "SECONDS", "End the tool after this long, as an agent's tool_timeout does"},
};

}  // namespace

constexpr Command kTools{
    .name = "tools",
    .usage = "-s NAME",
    .summary = "List a sandbox's tools",
    .details = "--json adds their schemas. A broken tool file is reported on standard error.",
    .example = "splox-node tools -s dev --json",
    .groups = {{"Options", kToolsOptions}},
    .run = Tools,
};

constexpr Command kCall{
    .name = "call",
    .usage = "-s NAME [--run RUN] TOOL [JSON | -]",
    .summary = "Call a tool as an agent would, hooks included",
    .details =
        "It prints {\"ok\": true, \"result\": ...}, or {\"ok\": false, \"error\": {\"kind\", "
        "\"message\"}}\n"
        "with exit status 1. Own tools keep their state from one call to the next.",
    .example = R"(splox-node call -s dev compute_exec '{"command": "uname -a"}')",
    .groups = {{"Options", kCallOptions}},
    .run = Call,
};

}  // namespace splox::cli
