#include "cli/runs/usage_text.h"

namespace splox::cli {

std::string CostText(const rpc::Spending& spent) {
  if (spent.is_cost_unknown()) return "unknown";
  return rpc::FormatDollars(spent.nanodollars) + (spent.unpriced_requests > 0 ? " + unknown" : "");
}

std::string UsageText(const rpc::Spending& spent) {
  if (spent.tokens() == 0) {
    if (spent.is_cost_unknown()) return "cost unknown";
    return spent.nanodollars > 0 ? CostText(spent) : "";
  }
  std::string text = std::to_string(spent.input_tokens) + " tokens in";
  if (spent.cache_read_tokens > 0) {
    text += " (" + std::to_string(spent.cache_read_tokens) + " cached)";
  }
  return text + ", " + std::to_string(spent.output_tokens) + " out · " +
         (spent.is_cost_unknown() ? "cost " : "") + CostText(spent);
}

std::string UsageText(const rpc::RunSpending& spent) {
  const bool has_children = spent.total.tokens() > spent.own.tokens();
  return UsageText(spent.total) + (has_children ? " with sub-agents" : "");
}

}  // namespace splox::cli
