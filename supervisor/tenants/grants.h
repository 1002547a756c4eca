// What each tenant may use: its part of the config, and its secrets.
#pragma once

#include <kj/async.h>

#include <map>
#include <memory>

#include "supervisor/config/config.h"
#include "supervisor/tenants/secrets.h"

namespace splox {

// What the sandboxes of one tenant may use. An empty tenant name stands for the node's admins.
// A reload changes it in place, so the rule at Config applies here too.
struct Grants {
  Grants(const Config& node, std::string tenant);

  // Takes the tenant's part of a new config. The values of earlier secrets stay redacted.
  void Reload(const Config& node);

  bool HasImage(const std::string& name) const;

  // Returns the secret's value. Fails if this tenant has not been granted the secret.
  std::string ReadSecret(const std::string& key);

  // Returns a sentence for an error message, which tells the operator how to make the entry `key`
  // of the config's `table` available.
  std::string HowToGet(const std::string& table, const std::string& key) const;

  const std::string tenant;
  Config config;
  ClientConfig client;

  // Holds only this tenant's values. If another tenant's value were redacted too, this tenant could
  // test a guess by printing it.
  Secrets secrets{{}};

  // Each diff, export, import and build in progress holds a copy of this pointer, so its use count
  // tells how many the tenant is running.
  const std::shared_ptr<const void> unpackers = std::make_shared<bool>();

  // What the steps of its builds in progress take up.
  uint64_t building_bytes = 0;
};

// The grants of every tenant. A reference to one stays valid for as long as this object exists.
class Tenants {
 public:
  explicit Tenants(const Config& config) : config_(config) {}

  // An empty name returns the grants of the node's admins.
  Grants& GrantsOf(const std::string& tenant) {
    return grants_.try_emplace(tenant, config_, tenant).first->second;
  }

  // Call this when the config has changed.
  void Reload();

  // Resolves after the next Reload().
  kj::Promise<void> WhenReloaded();

 private:
  const Config& config_;
  std::map<std::string, Grants> grants_;
  kj::Own<kj::PromiseFulfiller<void>> reload_;
  kj::ForkedPromise<void> reloaded_ = nullptr;
};

}  // namespace splox
