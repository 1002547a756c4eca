// The commands `sandbox create`, `list`, `inspect`, `stop`, `start`, `pause`, `resume`, `network`,
// `update` and `rm`.
#include "cli/commands/commands.h"
#include "cli/node/connection.h"
#include "cli/sandboxes/choice.h"
#include "cli/sandboxes/reports.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

int Create(const Arguments& arguments) {
  SandboxChoice choice(arguments);
  const std::string name = arguments.Text("NAME");
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().createSandboxRequest();
  request.setName(name);
  request.setSpec(choice.spec());
  request.setIfAbsent(arguments.Has("--if-absent"));
  auto created = connection.Wait(request.send());
  auto sandbox = created.getSandbox();
  if (!created.getExisted()) choice.Populate(connection, sandbox);
  const auto response = connection.Wait(sandbox.inspectRequest().send());
  Print(arguments.json() ? ReportSandbox(response.getInfo(), true)
                         : ReportSandboxState(name, StateName(response.getInfo()), false));
  return 0;
}

int ListSandboxes(const Arguments& arguments) {
  capnp::MallocMessageBuilder message;
  auto filter = message.initRoot<rpc::SandboxSpec>();
  ReadLabels(arguments, filter);
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().listSandboxesRequest();
  request.setLabels(filter.getLabels());
  const auto response = connection.Wait(request.send());
  Print(ReportSandboxes(response.getSandboxes(), arguments.json()));
  return 0;
}

// Calls a method without parameters on the sandbox NAME.
template <typename Method>
auto Ask(const Arguments& arguments, Method method) {
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = GetSandbox(connection.node(), arguments.Text("NAME"));
  return connection.Wait((sandbox.*method)(nullptr).send());
}

int Inspect(const Arguments& arguments) {
  const auto response = Ask(arguments, &rpc::Sandbox::Client::inspectRequest);
  Print(ReportSandbox(response.getInfo(), arguments.json()));
  return 0;
}

template <typename Method>
int Change(const Arguments& arguments, Method method, std::string_view new_state) {
  Ask(arguments, method);
  Print(ReportSandboxState(arguments.Text("NAME"), new_state, arguments.json()));
  return 0;
}

int Stop(const Arguments& arguments) {
  return Change(arguments, &rpc::Sandbox::Client::stopRequest, "stopped");
}

int Start(const Arguments& arguments) {
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = GetSandbox(connection.node(), arguments.Text("NAME"));
  connection.Wait(sandbox.startRequest().send());
  const auto response = connection.Wait(sandbox.inspectRequest().send());  // It may be paused.
  Print(
      ReportSandboxState(arguments.Text("NAME"), StateName(response.getInfo()), arguments.json()));
  return 0;
}

int PauseSandbox(const Arguments& arguments) {
  return Change(arguments, &rpc::Sandbox::Client::pauseRequest, "paused");
}

int ResumeSandbox(const Arguments& arguments) {
  return Change(arguments, &rpc::Sandbox::Client::resumeRequest, "running");
}

void RequireNoRun(Connection& connection, const std::string& name) {
  auto request = connection.node().listRunsRequest();
  request.setSandbox(name);
  request.setLimit(0);
  request.setWithActive(true);
  const auto response = connection.Wait(request.send());
  if (response.getRuns().size() == 0) return;
  throw std::runtime_error(std::string(response.getRuns()[0].getId()) + " is in progress in \"" +
                           name + "\", so nothing was removed. Wait for it, or add --force.");
}

int RemoveSandbox(const Arguments& arguments) {
  const std::string name = arguments.Text("NAME");
  Connection& connection = Connection::Reach(arguments);
  if (!arguments.Has("--force")) RequireNoRun(connection, name);
  connection.Wait(GetSandbox(connection.node(), name).removeRequest().send());
  Print(ReportSandboxState(name, "removed", arguments.json()));
  return 0;
}

int ChangeNetwork(const Arguments& arguments) {
  const rpc::Network kind = ReadNetwork(arguments);
  const auto allow = arguments.All("--allow"), revoke = arguments.All("--revoke");
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = GetSandbox(connection.node(), arguments.Text("NAME"));
  if (kind != rpc::Network::IMPLIED || !allow.empty() || !revoke.empty()) {
    auto request = sandbox.changeNetworkRequest();
    request.setNetwork(kind);
    CopyTexts(allow, request.initAllow(allow.size()));
    CopyTexts(revoke, request.initRevoke(revoke.size()));
    connection.Wait(request.send());
  }
  Print(
      ReportNetwork(connection.Wait(sandbox.inspectRequest().send()).getInfo(), arguments.json()));
  return 0;
}

int UpdateSandbox(const Arguments& arguments) {
  capnp::MallocMessageBuilder change;
  ReadChange(arguments, change.initRoot<rpc::SpecChange>());
  const auto is_given = [&](const Option& option) { return arguments.Has(option.key()); };
  if (std::ranges::none_of(kSpecOptions, is_given) && !is_given(kUnmount) && !is_given(kUnset))
    throw UsageError("say what to change, as with --memory 4G.");
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = GetSandbox(connection.node(), arguments.Text("NAME"));
  auto request = sandbox.updateRequest();
  request.setChange(change.getRoot<rpc::SpecChange>());
  const auto updated = connection.Wait(request.send());
  const auto response = connection.Wait(sandbox.inspectRequest().send());
  Print(ReportUpdate(response.getInfo(), updated.getPending(), arguments.json()));
  return 0;
}

constexpr Option kUpdateOptions[] = {kUnmount, kUnset};
constexpr Option kNetworkOptions[] = {
    {"--net", "KIND", "none, allow or routed. none revokes every rule"},
    {"--allow", "HOST[:PORT]", "Add a rule; may be repeated", Option::kRepeated},
    {"--revoke", "HOST[:PORT]", "Take a rule away; may be repeated", Option::kRepeated}};
constexpr Option kName[] = {{"NAME", "", "The sandbox's name", Option::kRequired}};
constexpr OptionGroup kNameGroup{"Arguments", kName};
constexpr Option kCreateOptions[] = {
    {"--if-absent", "", "Succeed if a sandbox of this name and SPEC exists already"}};
constexpr Option kRemoveOptions[] = {
    {"--force", "", "Remove it even if a run is in progress in it"}};
constexpr Option kSandboxListOptions[] = {
    {"--label", "K=V", "Only those with this label; may be repeated", Option::kRepeated}};

}  // namespace

constexpr Command kSandbox{
    .name = "sandbox",
    .usage = "COMMAND ...",
    .summary = "Work with named sandboxes",
    .details = "A named sandbox keeps its files, and outlives its clients and the node.",
    .example =
        "splox-node sandbox create dev --harness ./my-harness\n"
        "splox-node exec -s dev -- ls harness",
};

constexpr Command kSandboxCreate{
    .name = "sandbox create",
    .usage = "NAME [--if-absent] [SPEC]",
    .summary = "Create a named sandbox and start it",
    .details =
        "A name is 1 to 63 letters, digits, \".\", \"_\" and \"-\", and starts with a letter or "
        "digit.",
    .example = "splox-node sandbox create dev --mount ./project:~/project:rw --memory 2G",
    .groups = {kNameGroup, {"Options", kCreateOptions}, kSpecGroup},
    .run = Create,
};

constexpr Command kSandboxList{
    .name = "sandbox list",
    .usage = "[--label K=V]",
    .summary = "List the sandboxes, oldest first",
    .details = "The name of an ephemeral sandbox starts with \"_\".",
    .example = "splox-node sandbox list --json",
    .groups = {{"Options", kSandboxListOptions}},
    .run = ListSandboxes,
};

constexpr Command kSandboxInspect{
    .name = "sandbox inspect",
    .usage = "NAME",
    .summary = "Show a sandbox's state, spec and use of resources",
    .example = "splox-node sandbox inspect dev",
    .groups = {kNameGroup},
    .run = Inspect,
};

constexpr Command kSandboxStop{
    .name = "sandbox stop",
    .usage = "NAME",
    .summary = "End a sandbox's processes and keep its files",
    .details = "Every process gets SIGTERM, and two seconds before it is killed.",
    .example = "splox-node sandbox stop dev",
    .groups = {kNameGroup},
    .run = Stop,
};

constexpr Command kSandboxStart{
    .name = "sandbox start",
    .usage = "NAME",
    .summary = "Start a stopped sandbox",
    .example = "splox-node sandbox start dev",
    .groups = {kNameGroup},
    .run = Start,
};

constexpr Command kSandboxPause{
    .name = "sandbox pause",
    .usage = "NAME",
    .summary = "Freeze a sandbox's processes, which keep their memory",
    .details =
        "Calls and runs in progress wait, and their time limits with them. New ones are refused.",
    .example = "splox-node sandbox pause dev",
    .groups = {kNameGroup},
    .run = PauseSandbox,
};

constexpr Command kSandboxResume{
    .name = "sandbox resume",
    .usage = "NAME",
    .summary = "Let a paused sandbox go on",
    .example = "splox-node sandbox resume dev",
    .groups = {kNameGroup},
    .run = ResumeSandbox,
};

constexpr Command kSandboxNetwork{
    .name = "sandbox network",
    .usage = "NAME [OPTIONS]",
    .summary = "Show or change what a sandbox may reach",
    .details = "A change holds at once, and ends connections that are no longer allowed.",
    .example = "splox-node sandbox network dev --allow '*.example.com:443' --revoke example.org",
    .groups = {kNameGroup, {"Options", kNetworkOptions}},
    .run = ChangeNetwork,
};

constexpr Command kSandboxUpdate{
    .name = "sandbox update",
    .usage = "NAME [OPTIONS] [SPEC]",
    .summary = "Change a sandbox's limits, disk, mounts, variables or secrets",
    .details =
        "Limits change at once, and variables and secrets with the next command. Mounts and "
        "volumes\n"
        "are added at the next start. So is more disk, unless nothing runs in the sandbox.",
    .example = "splox-node sandbox update dev --memory 4G --disk 20G --env MODE=test",
    .groups = {kNameGroup, {"Options", kUpdateOptions}, kSpecGroup},
    .run = UpdateSandbox,
};

constexpr Command kSandboxRemove{
    .name = "sandbox rm",
    .usage = "NAME [--force]",
    .summary = "Stop a sandbox and delete its files and checkpoints",
    .details = "Its volumes, its harness and other host directories that it mounts are left alone.",
    .example = "splox-node sandbox rm dev",
    .groups = {kNameGroup, {"Options", kRemoveOptions}},
    .run = RemoveSandbox,
};

}  // namespace splox::cli
