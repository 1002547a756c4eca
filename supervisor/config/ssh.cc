#include <algorithm>
#include <sstream>
#include <utility>

#include "base/errors.h"
#include "base/names.h"
#include "supervisor/config/tables.h"

namespace splox {
namespace {

constexpr uint16_t kSshPort = 22;

// Reads host keys from the lines of a .pub file, or from ssh-keyscan's, which start with the host.
std::vector<std::string> ReadHostKeys(const Setting& value) {
  std::vector<std::string> keys;
  std::istringstream lines(value.Text());
  for (std::string line; getline(lines >> std::ws, line);) {
    if (line.starts_with('#')) continue;
    std::string type, key;
    std::istringstream words(line);
    words >> type >> key;
    if (!key.starts_with("AAAA")) {
      type = std::exchange(key, "");
      words >> key;
    }
    if (key.starts_with("AAAA")) {
      keys.push_back(type.append(" ").append(key));
      continue;
    }
    value.Refuse(
        "must be like \"ssh-ed25519 AAAA...\", as in the host's "
        "/etc/ssh/ssh_host_ed25519_key.pub.");
  }
  return keys;
}

}  // namespace

void ReadSsh(const std::string& id, const Setting& table, Config& config) {
  try {
    CheckName("connection", id);
  } catch (...) {
    table.Refuse("cannot be used: " + CurrentFailure());
  }
  SshConfig& ssh = config.ssh[id];
  uint16_t port = kSshPort;
  const auto read_host = [&](const Setting& value) {
    const std::optional<network::Rule> host = network::Rule::For(value.Text(), kSshPort);
    if (!host) value.Refuse("must be one host's name or address, without a user or a port.");
    ssh.address = *host;
  };
  table.Read({
      {"host", read_host},
      {"port", [&](auto& value) { port = value.Count(1, UINT16_MAX); }},
      {"user", [&](auto& value) { ssh.user = value.Text(); }},
      {"identity_file",
       [&](auto& value) { ssh.identity_file = std::filesystem::absolute(value.Path()); }},
      {"host_key", [&](auto& value) { ssh.host_keys = ReadHostKeys(value); }},
  });
  for (const std::string key : {"host", "user", "identity_file"}) {
    if (!table.node().as_table()->contains(key)) table.Refuse("needs " + key + ".");
  }
  if (ssh.host_keys.empty()) {
    table.Refuse(
        "needs host_key, by which the node recognises the host. Copy it from "
        "/etc/ssh/ssh_host_ed25519_key.pub there.");
  }
  ssh.address.port = port;
}

}  // namespace splox
