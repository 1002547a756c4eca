// The command `usage`.

#include <ctime>

#include "base/clock.h"
#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/runs/usage_text.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

struct Grouping {
  std::string_view name;
  const char* heading;
};

constexpr Grouping kGroupings[] = {
    {"model", "MODEL"}, {"agent", "AGENT"}, {"sandbox", "SANDBOX"}, {"tenant", "TENANT"}};

const Grouping& ReadGrouping(const Arguments& arguments) {
  if (!arguments.Has("--by")) return kGroupings[0];
  const std::string by = arguments.Text("--by");
  const auto* found = std::ranges::find(kGroupings, by, &Grouping::name);
  if (found == std::end(kGroupings)) throw BadValue("--by", by, "model, agent, sandbox or tenant");
  return *found;
}

int64_t ReadSince(const Arguments& arguments) {
  if (!arguments.Has("--since")) return 0;
  const std::string text = arguments.Text("--since");
  if (const auto seconds = ParseSeconds(text)) {
    const auto now = static_cast<double>(NowMilliseconds());
    return static_cast<int64_t>(std::max(now - *seconds * 1000, 0.0));
  }
  for (const char* format : {"%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ"}) {
    std::tm parts{};
    const char* rest = strptime(text.c_str(), format, &parts);
    if (rest != nullptr && *rest == '\0') return int64_t{timegm(&parts)} * 1000;
  }
  throw BadValue("--since", text,
                 "a duration such as 24h or 7d, or a time such as 2027-01-31 or "
                 "2027-01-31T09:30:00Z");
}

// Empty for the tenant of the node's own sandboxes.
std::string NameOfGroup(rpc::UsageGroup::Reader group, std::string_view by) {
  const std::string tenant = group.getTenant();
  if (by == "model") return group.getModel();
  if (by == "agent") return group.getAgent();
  if (by == "sandbox") return group.getSandbox().cStr() + (tenant.empty() ? "" : "@" + tenant);
  return group.getTenant();
}

Json UsageReportJson(rpc::Node::UsageResults::Reader report, std::string_view by) {
  const auto usage = [](rpc::ModelUsage::Reader wire) {
    return Json::parse(rpc::Spending::Read(wire).ToJsonText());
  };
  Json groups = Json::array(), budgets = Json::array();
  for (const auto group : report.getGroups()) {
    Json each = Json::object();
    if (by == "model") each["provider"] = AsView(group.getProvider());
    each[std::string(by)] = OrNull(NameOfGroup(group, by));
    each.update(usage(group.getUsage()));
    groups.push_back(std::move(each));
  }
  for (const auto budget : report.getBudgets()) {
    budgets.push_back({{"tenant", AsView(budget.getTenant())},
                       {"period", AsView(budget.getPeriod())},
                       {"amount", budget.getAmount()},
                       {"spent", budget.getSpent()},
                       {"ends_at", budget.getEndsAt()}});
  }
  return {{"groups", groups}, {"total", usage(report.getTotal())}, {"budgets", budgets}};
}

std::vector<std::string> UsageRow(std::string name, rpc::ModelUsage::Reader wire) {
  const auto spent = rpc::Spending::Read(wire);
  return {std::move(name),
          std::to_string(spent.requests),
          std::to_string(spent.input_tokens),
          std::to_string(spent.cache_read_tokens),
          std::to_string(spent.cache_write_tokens),
          std::to_string(spent.output_tokens),
          CostText(spent)};
}

std::string UsageTable(rpc::Node::UsageResults::Reader report, const Grouping& by) {
  if (report.getGroups().size() == 0) return "No requests to models.\n";
  std::vector<std::vector<std::string>> rows{
      {by.heading, "REQUESTS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "COST"}};
  for (const auto group : report.getGroups()) {
    std::string name = NameOfGroup(group, by.name);
    if (name.empty()) name = by.name == "tenant" ? "(admins)" : "(none)";
    if (by.name == "model") name.insert(0, std::string(group.getProvider()) + "/");
    rows.push_back(UsageRow(std::move(name), group.getUsage()));
  }
  if (rows.size() > 2) rows.push_back(UsageRow("Total", report.getTotal()));
  const int64_t unpriced = report.getTotal().getUnpricedRequests();
  if (unpriced == 0) return Table(rows);
  return Table(rows) + "\nThe cost of " + Counted(unpriced, "request") +
         " is unknown: the provider reported no tokens, or the model has no price.\n"
         "To give it one, set input_price and output_price under [models.\"NAME\"] in the config,\n"
         "and run `splox-node reload`.\n";
}

std::string BudgetTable(capnp::List<rpc::TenantBudget>::Reader budgets) {
  if (budgets.size() == 0) return "";
  const auto dollars = [](double amount) { return rpc::FormatDollars(rpc::ToNanodollars(amount)); };
  std::vector<std::vector<std::string>> rows{{"TENANT", "PERIOD", "SPENT", "BUDGET", "ENDS"}};
  for (const auto budget : budgets) {
    rows.push_back({budget.getTenant(), budget.getPeriod(), dollars(budget.getSpent()),
                    dollars(budget.getAmount()), IsoTimeInSeconds(budget.getEndsAt())});
  }
  return "\n" + Table(rows);
}

int ShowUsage(const Arguments& arguments) {
  const Grouping& by = ReadGrouping(arguments);
  const int64_t since = ReadSince(arguments);
  Connection& connection = Connection::Reach(arguments);
  auto request = connection.node().usageRequest();
  request.setSince(since);
  request.setBy(std::string(by.name));
  const auto report = connection.Wait(request.send());
  Print(arguments.json() ? JsonLine(UsageReportJson(report, by.name))
                         : UsageTable(report, by) + BudgetTable(report.getBudgets()));
  return 0;
}

constexpr Option kUsageOptions[] = {
    {"--since", "TIME", "Only the last 24h or 7d, or from 2027-01-31 in UTC (default: all time)"},
    {"--by", "WHAT", "Group by model (default), agent, sandbox or tenant"},
};

}  // namespace

constexpr Command kUsage{
    .name = "usage",
    .usage = "[--since TIME] [--by model|agent|sandbox|tenant]",
    .summary = "Show the tokens and the money spent on models",
    .details = "Money is in US dollars. Runs and sandboxes that have been deleted still count.",
    .example = "splox-node usage --since 7d --by agent",
    .groups = {{"Options", kUsageOptions}},
    .run = ShowUsage,
};

}  // namespace splox::cli
