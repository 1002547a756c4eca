// The command `sandbox ports`.
#include "base/clock.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

uint16_t ReadPort(const Arguments& arguments, const char* key) {
  const uint32_t port = arguments.Count(key);
  if (port > UINT16_MAX) throw BadValue(key, arguments.Text(key), "a port, up to 65535");
  return port;
}

int ChangePorts(const Arguments& arguments) {
  const uint16_t revoked = ReadPort(arguments, "--revoke"), shared = ReadPort(arguments, "--share");
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = GetSandbox(connection.node(), arguments.Text("NAME"));
  const auto send = [&](auto request, uint16_t port) {
    request.setPort(port);
    if (port != 0) connection.Wait(request.send());
  };
  send(sandbox.revokePortRequest(), revoked);
  send(sandbox.sharePortRequest(), shared);
  const auto listed = connection.Wait(sandbox.listSharesRequest().send());
  Json all = Json::array();
  std::vector<std::vector<std::string>> rows{{"PORT", "URL", "EXPIRES"}};
  for (const auto share : listed.getShares()) {
    all.push_back({{"port", share.getPort()}, {"url", AsView(share.getUrl())}});
    std::string expiry = "never";
    if (const int64_t at = share.getExpiresAt(); at != 0) {
      all.back()["expires_at"] = at;
      expiry = "in " + FormatDuration(static_cast<double>(at - NowMilliseconds()));
    }
    rows.push_back({std::to_string(share.getPort()), share.getUrl(), expiry});
  }
  Print(arguments.json() ? JsonLine(all) : all.empty() ? "No shared ports.\n" : Table(rows));
  return 0;
}

constexpr Option kPortsOptions[] = {{"NAME", "", "The sandbox's name", Option::kRequired},
                                    {"--share", "PORT", "Give this port a URL"},
                                    {"--revoke", "PORT", "End its URLs and their connections"}};

}  // namespace

constexpr Command kSandboxPorts{
    .name = "sandbox ports",
    .usage = "NAME [--share PORT] [--revoke PORT]",
    .summary = "List, give and revoke the URLs of a sandbox's ports",
    .details = "Anyone who has a URL can use it. The node needs [gateway] in its config.",
    .example = "splox-node sandbox ports dev --share 3000",
    .groups = {{"Options", kPortsOptions}},
    .run = ChangePorts,
};

}  // namespace splox::cli
