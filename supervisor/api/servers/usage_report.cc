#include "supervisor/api/servers/usage_report.h"

#include "base/clock.h"
#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/runs/budgets.h"

namespace splox {
namespace {

constexpr size_t kMostUsageGroups = 5000;

struct UsageSums {
  LabelledSpending groups;
  rpc::Spending total;
};

void WriteUsageGroups(const LabelledSpending& groups, capnp::List<rpc::UsageGroup>::Builder wire) {
  for (size_t i = 0; const auto& [labels, spent] : groups) {
    auto group = wire[i++];
    group.setTenant(AsText(labels.tenant));
    group.setSandbox(AsText(labels.sandbox));
    group.setAgent(AsText(labels.agent));
    group.setProvider(AsText(labels.provider));
    group.setModel(AsText(labels.model));
    spent.WriteTo(group.initUsage());
  }
}

void WriteTenantBudgets(Node& node, const Client& client,
                        rpc::Node::UsageResults::Builder results) {
  std::vector<std::pair<std::string, TenantBudget>> budgets;
  for (const auto& [name, settings] : node.config.clients) {
    if (settings.budget.empty() || (!client.admin() && name != client.tenant)) continue;
    const Grants& grants = node.tenants.GrantsOf(name);
    for (const TenantBudget& budget : BudgetsOfTenant(node.store, grants, NowMilliseconds())) {
      budgets.emplace_back(name, budget);
    }
  }
  auto wire = results.initBudgets(budgets.size());
  for (size_t i = 0; const auto& [tenant, budget] : budgets) {
    auto each = wire[i++];
    each.setTenant(AsText(tenant));
    each.setPeriod(AsText(budget.period));
    each.setEndsAt(budget.ends_at);
    each.setAmount(static_cast<double>(budget.amount) / 1e9);
    each.setSpent(static_cast<double>(budget.spent) / 1e9);
  }
}

}  // namespace

Task<void> ReportUsage(Node& node, ClientPtr client, rpc::Node::UsageParams::Reader params,
                       rpc::Node::UsageResults::Builder results) {
  const std::string by = FromWire(params.getBy());
  if (by != "model" && by != "agent" && by != "sandbox" && by != "tenant") {
    Fail("usage is grouped by model, agent, sandbox or tenant, and not by " + Quoted(by) + ".");
  }
  auto sum = [since = params.getSince(), by, tenant = client->tenant](Store& reader) {
    UsageSums sums{reader.spending().Sum(since, by, tenant)};
    for (const auto& [labels, spent] : sums.groups) sums.total += spent;
    sums.groups.resize(std::min(sums.groups.size(), kMostUsageGroups));
    return sums;
  };
  UsageSums sums = co_await node.store.Read<UsageSums>(node.loop, std::move(sum));
  if (by == "sandbox" && !client->admin()) {
    for (auto& [labels, spent] : sums.groups) labels.tenant.clear();
  }
  WriteUsageGroups(sums.groups, results.initGroups(sums.groups.size()));
  sums.total.WriteTo(results.initTotal());
  WriteTenantBudgets(node, *client, results);
}

void ReportUsageCounters(Node& node, const Client& client,
                         rpc::Node::UsageCountersResults::Builder results) {
  LabelledSpending groups;
  for (const auto& [labels, spent] : node.store.spending().counters()) {
    if (client.admin() || labels.tenant == client.tenant) groups.emplace_back(labels, spent);
  }
  WriteUsageGroups(groups, results.initGroups(groups.size()));
}

}  // namespace splox
