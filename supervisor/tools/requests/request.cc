#include "supervisor/tools/requests/request.h"

#include "base/wording.h"

namespace splox {

RunRecord RunOfCallersSandbox(Store& store, const Request& request, const std::string& id) {
  auto found = id.empty() ? std::vector<RunRecord>() : store.Runs({.id = id});
  if (found.empty() || found[0].sandbox_id != request.run->sandbox().id()) {
    Fail("this sandbox has no run " + Quoted(id) + ".");
  }
  return std::move(found[0]);
}

}  // namespace splox
