#include "supervisor/tools/native/compute_target.h"

#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "supervisor/tools/native/targets.h"
#include "supervisor/tools/ssh/hosts.h"

namespace splox {
namespace {

Json SandboxEntry() {
  return {{"target", kSandboxTarget}, {"kind", "sandbox"}, {"label", "this sandbox (the default)"}};
}

Json SshEntry(const std::string& id, const SshConfig& host, bool connected) {
  return {{"target", kSshTargetPrefix + id},
          {"kind", "ssh"},
          {"label", host.user + "@" + host.address.Host()},
          {"extra",
           {{"host", host.address.Host()},
            {"port", host.address.port},
            {"username", host.user},
            {"status", connected ? "connected" : "disconnected"}}}};
}

// The operation "open" connects. For any other, the result says whether the connection is open.
kj::Promise<ToolResult> AskRelay(Run& run, ssh::Relay& relay, const char* op) {
  return relay.Call("compute_target", {{"op", op}}, run.config().tool_timeout);
}

Task<ToolResult> ListTargets(ssh::Relays& relays, Run& run) {
  Json targets = Json::array({SandboxEntry()});
  const auto hosts = ssh::HostsOf(run.sandbox());
  for (const auto& entry : hosts) {
    bool connected = false;
    if (const auto relay = relays.Find(run.sandbox(), entry.first)) {
      auto asked = AskRelay(run, *relay, "list");
      connected = (co_await asked).text == "true";
    }
    targets.push_back(SshEntry(entry.first, entry.second, connected));
  }
  const Json result{{"count", targets.size()}, {"targets", targets}};
  co_return ToolResult::Value(Dump(result));
}

// The arguments only choose among the operator's hosts. None of them reaches `ssh`.
bool FitsArguments(const std::string& id, const SshConfig& host, const Json& arguments) {
  const std::string target = arguments["target"], name = arguments["host"],
                    user = arguments["username"];
  const Json& port = arguments["port"];
  return (target.empty() || target == kSshTargetPrefix + id) &&
         (name.empty() || name == id ||
          network::Rule::For(name, host.address.port) == host.address) &&
         (user.empty() || user == host.user) && (port.is_null() || port == host.address.port);
}

// The id of the one host that the arguments name, or else the error.
std::variant<std::string, ToolResult> ChooseHost(Sandbox& sandbox, const Json& arguments) {
  const std::string target = arguments["kind"] == "local" ? "local:" : arguments["target"];
  if (!target.empty()) {
    if (auto refusal = RefuseUnlessSsh(sandbox, target)) return *refusal;
  }
  std::vector<std::string> fitting;
  for (const auto& [id, host] : ssh::HostsOf(sandbox)) {
    if (FitsArguments(id, host, arguments)) fitting.push_back(id);
  }
  const bool names_one = !target.empty() || !arguments["host"].get<std::string>().empty();
  if (names_one && fitting.size() == 1) return fitting.front();
  const char* problem = !names_one        ? "give a target, or a host. "
                        : fitting.empty() ? "no SSH connection fits that host, username and port. "
                                          : "several SSH connections fit, so give a target. ";
  return ToolResult::Error(error_kind::kInvalidArguments, problem + DescribeKnownTargets(sandbox));
}

}  // namespace

Task<ToolResult> ComputeTarget(ssh::Relays& relays, Run& run, const Json& arguments) {
  if (arguments["op"] == "list") co_return co_await ListTargets(relays, run);
  const bool opens = arguments["op"] == "open";
  if (arguments["kind"] == "sandbox" || arguments["target"] == kSandboxTarget) {
    if (opens) co_return ToolResult::Value(Dump(SandboxEntry()));
    co_return ToolResult::Error(error_kind::kInvalidArguments, "the sandbox cannot be closed.");
  }
  Sandbox& sandbox = run.sandbox();
  const auto chosen = ChooseHost(sandbox, arguments);
  if (const auto* refusal = std::get_if<ToolResult>(&chosen)) co_return *refusal;
  const auto& id = std::get<std::string>(chosen);
  const SshConfig host = sandbox.grants().config.ssh.at(id);
  if (opens) {
    auto asked = AskRelay(run, *relays.Open(sandbox, id), "open");
    const ToolResult opened = co_await asked;
    if (!opened.ok()) co_return opened;
  } else if (const auto relay = relays.Find(sandbox, id)) {
    relay->Close("the SSH connection was closed with compute_target");
  }
  co_return ToolResult::Value(Dump(SshEntry(id, host, opens)));
}

}  // namespace splox
