// Remembers what the config granted each tenant when a supervisor last started, so that the next
// one can tell what the operator has withdrawn since.
#pragma once

#include <map>
#include <string>

#include "supervisor/store/sqlite/database.h"

namespace splox {

struct PastGrant {
  std::string allow;  // Network rules, separated by spaces.
  bool routed = false;
  bool debugging = false;

  bool operator==(const PastGrant&) const = default;
};

// The key is the tenant's name.
using PastGrants = std::map<std::string, PastGrant>;

PastGrants ReadPastGrants(Database& database);
void ReplacePastGrants(Database& database, const PastGrants& grants);

}  // namespace splox
