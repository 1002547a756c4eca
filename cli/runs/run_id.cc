#include "cli/runs/run_id.h"

#include "cli/failure.h"

namespace splox::cli {

std::string ReadRunId(Connection& connection, const Arguments& arguments) {
  if (arguments.Text("RUN") != "last") return arguments.Text("RUN");
  if (arguments.Has("--fleet")) {
    throw UsageError("a fleet has no list of its runs, so `last` cannot go with --fleet.");
  }
  // A longer list is needed only if sub-agents' runs fill the short one.
  for (const uint32_t limit : {50, 10'000}) {
    auto request = connection.node().listRunsRequest();
    request.setLimit(limit);
    const auto listed = connection.Wait(request.send());
    for (const auto run : listed.getRuns()) {
      if (run.getChat().size() > 0 && run.getParent().size() == 0) return run.getId();
    }
  }
  throw std::runtime_error("there is no run yet. Start one with `splox-node run`.");
}

}  // namespace splox::cli
