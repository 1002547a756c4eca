// The tool compute_download, which keeps a file as an artifact and gives a URL for it.
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/store/artifacts.h"
#include "supervisor/store/shares.h"
#include "supervisor/store/space.h"
#include "supervisor/tools/ssh/relay.h"

namespace splox {

struct DownloadParts {
  Database& database;
  Space& space;
  Artifacts& artifacts;
  Shares& shares;
  ssh::Relays& relays;
};

// `arguments` fit the schema of toolhost/packages/compute/compute_download.py.
Task<ToolResult> ComputeDownload(DownloadParts parts, Run& run, const Json& arguments);

}  // namespace splox
