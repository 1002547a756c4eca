// Which repositories a sandbox may reach, and with what credentials.
#pragma once

#include <optional>
#include <string>

#include "supervisor/config/config.h"

namespace splox::git {

struct Remote {
  std::string address;
  std::string name;  // Of its table in the config, if it has one.
  RemoteConfig settings;
  bool may_push;
  std::string confined_to;  // The prefix that allowed it, which a local path's links may not leave.
};

// `wanted` is an address, or the name of a remote with a `url`. `origin` is the harness's address,
// or empty. None if neither that nor the config allows it.
std::optional<Remote> FindRemote(const Config& config, const std::string& origin,
                                 const std::string& wanted);

// What FindRemote allows, as a sentence.
std::string DescribeReach(const Config& config, const std::string& origin);

}  // namespace splox::git
