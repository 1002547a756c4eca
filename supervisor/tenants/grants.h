#pragma once

#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/tenants/secrets.h"

namespace splox {

// What the sandboxes of one tenant may use, or with an empty name those of the node's admins.
struct Grants {
  Grants(const Config& node, std::string tenant);

  // Fails if the tenant itself may not ask for that. An admin may, on its behalf.
  void CheckAsked(const Spec& asked) const;

  // The same for what `asked` adds to a network.
  void CheckNetwork(const NetworkSpec& asked, const NetworkSpec& had) const;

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

}  // namespace splox
