#include "supervisor/store/past_grants.h"

namespace splox {
namespace {

PastGrants SelectGrants(Database& database, const char* select) {
  PastGrants grants;
  database.Run(select, {}, [&](auto& row) {
    grants[row.Text(0)] = {row.Text(1), row.Integer(2) != 0, row.Integer(3) != 0,
                           row.Integer(4) != 0};
  });
  return grants;
}

void ReplaceGrants(Database& database, const char* clear, const char* insert,
                   const PastGrants& grants) {
  database.Transact(Database::Commit::kWritten, [&] {
    database.Run(clear);
    for (const auto& [key, grant] : grants) {
      database.Run(insert, {key, grant.allow, int64_t{grant.routed}, int64_t{grant.debugging},
                            int64_t{grant.nested}});
    }
  });
}

}  // namespace

PastGrants ReadPastGrants(Database& database) {
  return SelectGrants(database, "SELECT tenant, allow, routed, debugging, nested FROM past_grants");
}

void ReplacePastGrants(Database& database, const PastGrants& grants) {
  ReplaceGrants(database, "DELETE FROM past_grants",
                "INSERT INTO past_grants VALUES (?, ?, ?, ?, ?)", grants);
}

PastGrants ReadLostGrants(Database& database) {
  return SelectGrants(database,
                      "SELECT sandbox_id, allow, routed, debugging, nested FROM lost_grants");
}

void ReplaceLostGrants(Database& database, const PastGrants& grants) {
  ReplaceGrants(database, "DELETE FROM lost_grants",
                "INSERT INTO lost_grants VALUES (?, ?, ?, ?, ?)", grants);
}

void ForgetLostNetwork(Database& database, const std::string& sandbox_id) {
  database.Run("UPDATE lost_grants SET allow = '', routed = 0 WHERE sandbox_id = ?", {sandbox_id});
}

}  // namespace splox
