// Tells a client what has been spent on models. A tenant is told only about itself.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

// Answers Node.usage.
Task<void> ReportUsage(Node& node, ClientPtr client, rpc::Node::UsageParams::Reader params,
                       rpc::Node::UsageResults::Builder results);

// Answers Node.usageCounters.
void ReportUsageCounters(Node& node, const Client& client,
                         rpc::Node::UsageCountersResults::Builder results);

}  // namespace splox
