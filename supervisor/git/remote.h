// Which repositories a sandbox may reach, and with what credentials.
#pragma once

#include <optional>
#include <string>

#include "supervisor/config/config.h"

namespace splox::git {

struct Remote {
  std::string address;
  std::string name;  // The name of the remote's table in the config, if it has one.
  RemoteConfig settings;
  bool may_push;
  std::string confined_to;  // The allowed prefix. Links in a local path may not lead out of it.
};

// Looks up `wanted`, which is an address or the name of a remote that has a `url`. `origin` is the
// address of the sandbox's harness, or empty. Returns nothing unless `wanted` is the origin or the
// config allows it.
std::optional<Remote> FindRemote(const Config& config, const std::string& origin,
                                 const std::string& wanted);

// Returns a sentence that says which remotes FindRemote() allows.
std::string DescribeReach(const Config& config, const std::string& origin);

}  // namespace splox::git
