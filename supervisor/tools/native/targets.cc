#include "supervisor/tools/native/targets.h"

#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "supervisor/tools/ssh/hosts.h"

namespace splox {
namespace {

std::string_view TextArgument(const Json& arguments, const char* key) {
  const auto found = arguments.find(key);
  if (found == arguments.end() || !found->is_string()) return "";
  return found->get_ref<const std::string&>();
}

// Empty for a terminal of the sandbox.
std::string_view TargetOfSession(const Json& arguments) {
  const std::string_view session = TextArgument(arguments, "session_id");
  const size_t at = session.find('@');
  return at == std::string_view::npos ? "" : session.substr(at + 1);
}

ToolResult RefuseTarget(std::string why) {
  return ToolResult::Error(error_kind::kInvalidArguments, std::move(why));
}

}  // namespace

bool NamesAnotherMachine(const Json& arguments) {
  const std::string_view target = TextArgument(arguments, "target");
  return (!target.empty() && target != kSandboxTarget) || !TargetOfSession(arguments).empty();
}

kj::Promise<ToolResult> CallOnTarget(ssh::Relays& relays, Run& run, const std::string& tool,
                                     const Json& arguments, double seconds, Fd output) {
  std::string target(TextArgument(arguments, "target"));
  if (const std::string_view owner = TargetOfSession(arguments); !owner.empty()) {
    if (!target.empty() && target != owner) {
      return RefuseTarget("that session is on " + Quoted(owner) + ", not on " + Quoted(target) +
                          ".");
    }
    target = owner;
  }
  if (tool == "compute_preview") {
    return RefuseTarget("compute_preview works only on the sandbox, not on " + Quoted(target) +
                        ".");
  }
  if (auto refusal = RefuseUnlessSsh(run.sandbox(), target)) return std::move(*refusal);
  if (seconds == 0) seconds = run.config().tool_timeout;
  const auto relay = relays.Open(run.sandbox(), target.substr(strlen(kSshTargetPrefix)));
  return relay->Call(tool, arguments, seconds, std::move(output));
}

std::optional<ToolResult> RefuseUnlessSsh(Sandbox& sandbox, const std::string& target) {
  if (target.starts_with("local:")) {
    return RefuseTarget(
        "a local target is a person's own computer, which needs Splox's desktop program. This "
        "node does not work with that. " +
        DescribeKnownTargets(sandbox));
  }
  if (target.starts_with(kSshTargetPrefix) &&
      ssh::HostsOf(sandbox).contains(target.substr(strlen(kSshTargetPrefix)))) {
    return std::nullopt;
  }
  return RefuseTarget("there is no target " + Quoted(target) + ". " +
                      DescribeKnownTargets(sandbox));
}

std::string DescribeKnownTargets(Sandbox& sandbox) {
  std::vector<std::string> known{kSandboxTarget};
  for (const auto& [id, host] : ssh::HostsOf(sandbox)) {
    known.push_back(kSshTargetPrefix + id + " (" + host.user + "@" + host.address.Text() + ")");
  }
  return "The targets are: " + Join(known) + ". " + ssh::HowToGetHost(sandbox);
}

}  // namespace splox
