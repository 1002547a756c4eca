// Describes runs and their approvals to clients.
#pragma once

#include "supervisor/api/node.h"
#include "supervisor/runs/approvals.h"

namespace splox {

// `live` is the run, if it is in progress.
void WriteRunInfo(const RunRecord& record, Run* live, const Client& client,
                  rpc::RunInfo::Builder info);
void WriteRunInfo(Node& node, Run& run, const Client& client, rpc::RunInfo::Builder info);

// Adds to the runs that `filter` has found those that its limit hides although someone may have to
// act on them: each run that waits for an approval, or is in progress and has no parent.
void AddActiveRuns(Node& node, RunFilter filter, std::vector<RunRecord>& records);

// Answers Node.listRuns.
Task<void> ListRuns(Node& node, ClientPtr client, rpc::Node::ListRunsParams::Reader params,
                    rpc::Node::ListRunsResults::Builder results);

void WriteApproval(const Approval& approval, rpc::Approval::Builder wire);

}  // namespace splox
