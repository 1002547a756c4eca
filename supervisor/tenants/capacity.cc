#include "supervisor/tenants/capacity.h"

#include "base/config_advice.h"
#include "base/errors.h"
#include "base/quantities.h"

namespace splox {

void RequireRoom(const Grants& grants, const Load& used, const Load& more) {
  const CapacityConfig& most = grants.config.capacity;
  const bool own = grants.tenant.empty();
  const auto require = [&](const std::string& key, uint64_t Load::*bytes, uint32_t Load::*count,
                           const char* counted, const char* remedy) {
    const auto of = [=](const Load& load) -> uint64_t { return bytes ? load.*bytes : load.*count; };
    if (of(most) == 0 || of(more) == 0 || of(used) + of(more) <= of(most)) return;
    const auto show = [=](const Load& load) {
      return bytes ? FormatSize(of(load)) : std::to_string(of(load));
    };
    FailForNow(std::string(own ? "the node" : "this tenant") +
               " is at its capacity: " + show(used) + " of " + show(most) + " " + counted +
               (bytes ? ", and this one needs " + show(more) : "") + ". " + remedy + ", or raise " +
               key + " in [" + (own ? "" : "clients." + grants.tenant + ".") + "capacity]." +
               kReloadAdvice);
  };
  require("sandboxes", nullptr, &Load::sandboxes, "sandboxes are running", "Stop or remove one");
  require("memory", &Load::memory, nullptr, "of memory is promised to sandboxes",
          "Ask for less, stop a sandbox");
  require("disk", &Load::disk, nullptr, "of disk is promised to sandboxes",
          "Ask for less, remove a sandbox");
  require("runs", nullptr, &Load::runs, "agent runs are in progress", "Wait for one to end");
}

}  // namespace splox
