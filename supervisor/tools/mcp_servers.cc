#include "supervisor/tools/mcp_servers.h"

#include <algorithm>

#include "base/wording.h"
#include "rpc/wire.h"

namespace splox {
namespace {

// The config has checked the braces.
std::string FillIn(std::string value, Secrets& secrets) {
  for (size_t at = 0; (at = value.find('{', at)) != std::string::npos;) {
    const size_t size = value.find('}', at) + 1 - at;
    const std::string key = value.substr(at + 1, size - 2), secret = secrets.Read(key);
    if (std::ranges::any_of(secret, [](unsigned char c) { return iscntrl(c); })) {
      Fail("[secrets." + key + "] has a line break or control character, so cannot be a header.");
    }
    value.replace(at, size, secret);
    at += secret.size();
  }
  return value;
}

void WriteHttp(const McpConfig& config, Secrets& secrets, rpc::McpServer::Http::Builder wire) {
  wire.setUrl(AsText(config.url));
  Variables headers = config.headers;
  for (const auto& [name, value] : config.secret_headers) headers[name] = FillIn(value, secrets);
  auto list = wire.initHeaders(headers.size());
  for (size_t i = 0; const auto& [name, value] : headers) {
    list[i].setName(AsText(name));
    list[i++].setValue(AsData(value));
  }
}

// Returns the server's table with the secrets' values in place of their keys, or nothing if the
// server cannot be used.
std::optional<McpConfig> CurrentMcpSettings(Grants& grants, const std::string& id) try {
  McpConfig config = grants.config.mcp.at(id);
  for (std::string& secret : config.secrets) secret = grants.secrets.Read(secret);
  return config;
} catch (...) {
  return std::nullopt;
}

}  // namespace

Task<void> AwaitMcpChange(Tenants& tenants, Grants& grants, std::string id) {
  const std::optional<McpConfig> had = CurrentMcpSettings(grants, id);
  for (;;) {
    co_await tenants.WhenReloaded();
    if (CurrentMcpSettings(grants, id) != had) co_return;
  }
}

kj::Promise<void> McpServers::WriteStdio(const McpConfig& config,
                                         rpc::McpServer::Stdio::Builder wire) {
  auto command = wire.initCommand();
  command.setStdin(true);
  auto argv = command.initArgv(config.command.size());
  for (size_t i = 0; i < argv.size(); ++i) argv.set(i, AsData(config.command[i]));

  Spec spec{.env = config.env, .secrets = {config.secrets.begin(), config.secrets.end()}};
  for (const auto& [target, source] : config.mounts) spec.mounts.push_back({source, target});
  return sandboxes_.CreateEphemeral(std::move(spec), {.admitted = true})
      .then([this, wire](std::shared_ptr<Sandbox> sandbox) mutable {
        wire.setSandbox(serve_(std::move(sandbox)));
      });
}

kj::Promise<void> McpServers::Write(Grants& grants, const std::string& id,
                                    rpc::McpServer::Builder wire) {
  const std::string table = "[mcp." + Abbreviate(id) + "]";
  const McpConfig& config = grants.config.mcp.at(id);
  wire.setTimeoutSeconds(config.timeout);
  return kj::evalNow([&]() -> kj::Promise<void> {
           // Reading the secrets makes the run redact their current values.
           for (const std::string& key : config.secrets) grants.secrets.Read(key);
           if (config.url.empty()) return WriteStdio(config, wire.initStdio());
           WriteHttp(config, grants.secrets, wire.initHttp());
           return kj::READY_NOW;
         })
      .catch_([table](kj::Exception&& failure) {
        Fail(table + " cannot be used: " + failure.getDescription().cStr());
      });
}

}  // namespace splox
