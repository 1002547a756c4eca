#include "supervisor/runs/budgets.h"

#include <chrono>
#include <utility>

#include "base/clock.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/eval_fork.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

// The start and the end of the calendar's day, week or month in UTC. A week starts on Monday.
std::pair<int64_t, int64_t> PeriodAround(const std::string& period, int64_t now) {
  using std::chrono::days, std::chrono::milliseconds, std::chrono::sys_days;
  sys_days start = floor<days>(std::chrono::sys_time<milliseconds>(milliseconds(now)));
  sys_days end = start + days(1);
  if (period == "week") {
    start -= std::chrono::weekday(start) - std::chrono::Monday;
    end = start + days(7);
  } else if (period == "month") {
    const std::chrono::year_month_day today(start);
    const auto first = today.year() / today.month() / 1;
    start = first;
    end = first + std::chrono::months(1);
  }
  return {milliseconds(start.time_since_epoch()).count(),
          milliseconds(end.time_since_epoch()).count()};
}

// A child's request has the budget of its parent's.
RunBudget BudgetOfRequest(const Payer& payer, rpc::RunRequest::Reader request) {
  // However small a budget is, it must not round to "no limit".
  const int64_t least = request.getBudget() > 0 ? 1 : 0;
  return {payer.runs.back(), std::max(rpc::ToNanodollars(request.getBudget()), least),
          request.getTokenBudget()};
}

// A client can set any label, so a run of another tenant is ignored.
std::optional<RunRecord> CallerOfEval(Store& store, const Sandbox& sandbox) {
  const auto label = sandbox.spec().labels.find(kEvalCallerLabel);
  if (label == sandbox.spec().labels.end() || label->second.empty()) return std::nullopt;
  std::vector<RunRecord> found = store.Runs({.id = label->second, .limit = 1});
  if (found.empty() || TenantOf(found[0].sandbox_name) != sandbox.tenant()) return std::nullopt;
  return std::move(found[0]);
}

}  // namespace

std::pair<Payer, RunBudget> AccountOfRun(Store& store, const Sandbox& sandbox,
                                         const std::string& run, rpc::RunRequest::Reader request) {
  Payer payer = store.PayerOf(run, sandbox.name());
  const std::optional<RunRecord> caller = CallerOfEval(store, sandbox);
  if (!caller) return {payer, BudgetOfRequest(payer, request)};
  const Payer above = store.PayerOf(caller->id, sandbox.name());
  payer.runs.insert(payer.runs.end(), above.runs.begin(), above.runs.end());
  const auto read = [&](rpc::RunRequest::Reader wire) { return BudgetOfRequest(payer, wire); };
  return {payer, Deserialize<rpc::RunRequest>(caller->request, read)};
}

std::vector<TenantBudget> BudgetsOfTenant(Store& store, const Grants& grants, int64_t now) {
  std::vector<TenantBudget> budgets;
  for (const auto& [period, dollars] : grants.client.budget) {
    const auto [start, end] = PeriodAround(period, now);
    budgets.push_back({period, end, rpc::ToNanodollars(dollars),
                       store.spending().OfTenant(grants.tenant, start)});
  }
  return budgets;
}

bool NeedsPrice(const RunBudget& budget, const Grants& grants) {
  return budget.nanodollars > 0 || !grants.client.budget.empty();
}

std::string WhyTenantMayNotSpend(Store& store, const Grants& grants) {
  std::vector<TenantBudget> budgets = BudgetsOfTenant(store, grants, NowMilliseconds());
  std::erase_if(budgets, [](const TenantBudget& each) { return each.spent < each.amount; });
  if (budgets.empty()) return "";
  const TenantBudget& longest = *std::ranges::max_element(budgets, {}, &TenantBudget::ends_at);
  return "this tenant has spent " + rpc::FormatDollars(longest.spent) + " of its budget of " +
         rpc::FormatDollars(longest.amount) + " for the " + longest.period + ". Wait until " +
         IsoTimeInSeconds(longest.ends_at) + ", or raise " + longest.period + " in [clients." +
         grants.tenant + ".budget] and run `splox-node reload`.";
}

std::string WhyRunMayNotSpend(Store& store, const RunBudget& budget, const Grants& grants) {
  if (budget.nanodollars > 0 || budget.tokens > 0) {
    const auto [own, total] = store.spending().OfRun(budget.topmost_run);
    const std::string who = own == total ? "the run has " : "the run and its sub-agents have ";
    if (budget.nanodollars > 0 && total.nanodollars >= budget.nanodollars) {
      return who + "spent " + rpc::FormatDollars(total.nanodollars) + " of its budget of " +
             rpc::FormatDollars(budget.nanodollars) + ".";
    }
    if (budget.tokens > 0 && std::cmp_greater_equal(total.tokens(), budget.tokens)) {
      return who + "used " + std::to_string(total.tokens()) + " tokens of its budget of " +
             std::to_string(budget.tokens) + ".";
    }
  }
  return WhyTenantMayNotSpend(store, grants);
}

}  // namespace splox
