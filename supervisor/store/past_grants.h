// Remembers what the last config granted each tenant, so that the node can tell what the operator
// has withdrawn since. It also remembers what each sandbox had before it lost a grant, so that the
// sandbox can get it back.
#pragma once

#include <map>
#include <string>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct PastGrant {
  std::string allow;  // Network rules, separated by spaces.
  bool routed = false;
  bool debugging = false;
  bool nested = false;

  bool operator==(const PastGrant&) const = default;
};

using PastGrants = std::map<std::string, PastGrant>;

// The key is the tenant's name.
PastGrants ReadPastGrants(Database& database);
void ReplacePastGrants(Database& database, const PastGrants& grants);

// The key is the id of a sandbox that has lost a grant, and the value is all that it had.
PastGrants ReadLostGrants(Database& database);
void ReplaceLostGrants(Database& database, const PastGrants& grants);

// Call this when a client has set the sandbox's network, which a restored grant must not undo.
void ForgetLostNetwork(Database& database, const std::string& sandbox_id);

}  // namespace splox
