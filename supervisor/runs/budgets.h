// Says whether a run and its tenant may still spend on models.
//
// A budget is checked before each request, against what has been charged so far. Requests that are
// under way when it is reached are completed, so the final sum can be above the budget.
#pragma once

#include "rpc/node.capnp.h"
#include "supervisor/sandboxes/sandbox.h"
#include "supervisor/store/store.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// What a run and all of its descendants may spend together. Zero means no limit.
struct RunBudget {
  std::string topmost_run;
  int64_t nanodollars = 0;
  uint64_t tokens = 0;
};

// Who pays for the requests of a stored run in `sandbox`, and within which budget. The runs of an
// eval count for the agent that has asked for the eval, as if they were its children.
std::pair<Payer, RunBudget> AccountOfRun(Store& store, const Sandbox& sandbox,
                                         const std::string& run, rpc::RunRequest::Reader request);

// One of a tenant's budgets, in the period that is going on. Money is in nanodollars.
struct TenantBudget {
  std::string period;  // "day", "week" or "month".
  int64_t ends_at;
  int64_t amount;
  int64_t spent;
};

std::vector<TenantBudget> BudgetsOfTenant(Store& store, const Grants& grants, int64_t now);

// Whether a budget in money applies, so that only a model with a known price may be asked.
bool NeedsPrice(const RunBudget& budget, const Grants& grants);

// Each returns a message that says which budget is used up, or empty text if none is.
std::string WhyTenantMayNotSpend(Store& store, const Grants& grants);
std::string WhyRunMayNotSpend(Store& store, const RunBudget& budget, const Grants& grants);

}  // namespace splox
