// What each tenant may use: its part of the config, and its secrets.
#pragma once

#include <map>
#include <memory>

#include "supervisor/config/config.h"
#include "supervisor/tenants/secrets.h"

namespace splox {

// What the sandboxes of one tenant may use, or with an empty name those of the node's admins.
struct Grants {
  Grants(const Config& node, std::string tenant);

  bool HasImage(const std::string& name) const;

  // Fails unless the sandbox may have it.
  std::string ReadSecret(const std::string& key);

  // What the operator does so that a `key` of the table `table` can be used.
  std::string HowToGet(const std::string& table, const std::string& key) const;

  const std::string tenant;
  const Config config;
  const ClientConfig client;

  // Knows no other tenant's values, or else redaction would confirm a guess at one.
  Secrets secrets;

  // Each diff, export and import in progress holds a copy.
  const std::shared_ptr<const void> unpackers = std::make_shared<bool>();
};

// The grants of every tenant. Each lasts as long as this object.
class Tenants {
 public:
  explicit Tenants(const Config& config) : config_(config) {}

  // An empty name gives those of the node's admins.
  Grants& GrantsOf(const std::string& tenant) {
    return grants_.try_emplace(tenant, config_, tenant).first->second;
  }

 private:
  const Config& config_;
  std::map<std::string, Grants> grants_;
};

}  // namespace splox
