// Formats what requests to models have used, for a person.
#pragma once

#include <string>

#include "rpc/spending.h"

namespace splox::cli {

// Such as "$0.0123", "unknown", or "$0.0123 + unknown" if only some of the prices are known.
std::string CostText(const rpc::Spending& spent);

// Such as "1200 tokens in (800 cached), 34 out · $0.0123". Empty if nothing was used.
std::string UsageText(const rpc::Spending& spent);

// Gives the run's total, and says so if that includes sub-agents.
std::string UsageText(const rpc::RunSpending& spent);

}  // namespace splox::cli
