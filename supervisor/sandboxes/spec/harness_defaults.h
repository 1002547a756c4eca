// A harness's sandbox.toml, which fills in what a sandbox's spec leaves out.
#pragma once

#include <string>

#include "supervisor/git/mirrors.h"
#include "supervisor/images/image_store.h"
#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/tenants/grants.h"

namespace splox {

// A spec after sandbox.toml has been applied to it.
struct Defaulted {
  Spec spec;
  std::string keep;  // The named sandbox that the file wants runs to use. May be empty.
};

class HarnessDefaults {
 public:
  HarnessDefaults(Tenants& tenants, git::Mirrors& mirrors, const ImageStore& images)
      : tenants_(tenants), mirrors_(mirrors), images_(images) {}

  // Fills in what `asked` leaves out from `text`, which is SandboxSpec.defaults. For a git harness
  // it fetches the file instead, with the rights of `tenant`. The file can raise limits, so call
  // CheckAsked() on the result if the client is a tenant.
  Task<Defaulted> FillIn(std::string tenant, Spec asked, std::string text);

 private:
  Tenants& tenants_;
  git::Mirrors& mirrors_;
  const ImageStore& images_;
};

}  // namespace splox
