// The file in which `harness eval` records every trial. docs/guides/write-evals.md has its format.
#pragma once

#include "cli/json_line.h"
#include "cli/node/connection.h"

namespace splox::cli {

// Writes the file to evals/results/ in DIR or in the sandbox's harness, or else to a folder of the
// user's. Returns the members of the report that say where the file is.
Json SaveEvalArtifact(const Arguments& arguments, Connection& connection,
                      rpc::Sandbox::Client& sandbox, Json records);

}  // namespace splox::cli
