#pragma once

#include "supervisor/node.h"
#include "supervisor/runs/approvals.h"

namespace splox {

// `live` is the run, if it is in progress.
void WriteRunInfo(const RunRecord& record, Run* live, const Client& client,
                  rpc::RunInfo::Builder info);
void WriteRunInfo(Node& node, Run& run, const Client& client, rpc::RunInfo::Builder info);

void WriteApproval(const Approval& approval, rpc::Approval::Builder wire);

}  // namespace splox
