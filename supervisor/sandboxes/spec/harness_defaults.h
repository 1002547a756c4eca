// A harness's sandbox.toml, which fills in what a sandbox's spec leaves out.
#pragma once

#include <string>

#include "supervisor/git/mirrors.h"
#include "supervisor/images/image_store.h"
#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/tenants/grants.h"

namespace splox {

struct Defaulted {
  Spec spec;
  std::string keep;  // The sandbox that the file names for runs, if any.
};

class HarnessDefaults {
 public:
  HarnessDefaults(Tenants& tenants, git::Mirrors& mirrors, const ImageStore& images)
      : tenants_(tenants), mirrors_(mirrors), images_(images) {}

  // Fills in what `asked` leaves out. `text` is SandboxSpec.defaults; a git harness's file is
  // fetched instead, as the sandbox's `tenant` may. Check a tenant's limits afterwards.
  Task<Defaulted> FillIn(std::string tenant, Spec asked, std::string text);

 private:
  Tenants& tenants_;
  git::Mirrors& mirrors_;
  const ImageStore& images_;
};

}  // namespace splox
