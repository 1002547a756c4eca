#pragma once

#include "supervisor/node.h"
#include "supervisor/runs/approvals.h"

namespace splox {

// `live` is the run, if it is in progress.
void WriteRunInfo(const RunRecord& record, Run* live, rpc::RunInfo::Builder info);
void WriteRunInfo(Node& node, Run& run, rpc::RunInfo::Builder info);

void WriteApproval(const Approval& approval, rpc::Approval::Builder wire);

}  // namespace splox
