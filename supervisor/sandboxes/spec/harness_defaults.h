// A harness's sandbox.toml.
#pragma once

#include <string>

#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/site.h"

namespace splox {

struct Defaulted {
  Spec spec;
  std::string keep;  // The sandbox that the file names for runs, if any.
};

// Fills in what `asked` leaves out. `text` is SandboxSpec.defaults; a git harness's file is fetched
// instead, as the sandbox's `tenant` may. Check a tenant's limits afterwards.
Task<Defaulted> WithHarnessDefaults(Site& site, std::string tenant, Spec asked, std::string text);

}  // namespace splox
