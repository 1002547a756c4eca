// What the fleet's worker may ask of this node: to start runs, and to take over those of other
// nodes.
#pragma once

#include <functional>

#include "rpc/gateway.capnp.h"
#include "supervisor/runs/admission.h"
#include "supervisor/runs/runs.h"
#include "supervisor/sandboxes/spec/harness_defaults.h"
#include "supervisor/tenants/client.h"

namespace splox {

struct MemberParts {
  Store& store;
  AuditLog& audit;
  Tenants& tenants;
  Sandboxes& sandboxes;
  HarnessDefaults& harness_defaults;
  const Admission& admission;
  Runs& runs;

  // Makes the object through which a client uses a run.
  std::function<rpc::Run::Client(ClientPtr, std::shared_ptr<Run>)> serve_run;
};

rpc::Member::Client ServeMember(const MemberParts& parts, ClientPtr client);

}  // namespace splox
