#include "supervisor/store/past_grants.h"

namespace splox {

PastGrants ReadPastGrants(Database& database) {
  PastGrants grants;
  database.Run("SELECT tenant, allow, routed, debugging FROM past_grants", {}, [&](auto& row) {
    grants[row.Text(0)] = {row.Text(1), row.Integer(2) != 0, row.Integer(3) != 0};
  });
  return grants;
}

void ReplacePastGrants(Database& database, const PastGrants& grants) {
  database.Transact(Database::Commit::kWritten, [&] {
    database.Run("DELETE FROM past_grants");
    for (const auto& [tenant, grant] : grants) {
      database.Run("INSERT INTO past_grants VALUES (?, ?, ?, ?)",
                   {tenant, grant.allow, int64_t{grant.routed}, int64_t{grant.debugging}});
    }
  });
}

}  // namespace splox
