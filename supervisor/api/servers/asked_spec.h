// Reads the sandbox spec that a client has sent, and refuses what that client may not ask for.
#pragma once

#include "supervisor/api/node.h"

namespace splox {

inline constexpr size_t kLargestSpec = 2 << 20;

// `name` is the sandbox's name with its tenant, and is empty for an ephemeral sandbox.
Spec ReadAsked(Node& node, const ClientPtr& client, const std::string& name,
               rpc::SandboxSpec::Reader wire);

// Fails if the name of a `noun` ends in "@" and something that is no tenant.
void RequireKnownTenant(Node& node, const std::string& noun, const std::string& name);

// Returns `base`, which is the spec of `sandbox`, with the change.
Spec ReadChange(Node& node, const ClientPtr& client, const Sandbox& sandbox, Spec base,
                rpc::SpecChange::Reader change);

// Whether the harness may have a sandbox.toml, which fills in what the spec leaves out.
bool HasDefaults(rpc::SandboxSpec::Reader wire);

// Fills in `spec` from that file, and checks the result again.
Task<Defaulted> FillInAsked(Node& node, ClientPtr client, std::string name, Spec spec,
                            rpc::SandboxSpec::Reader wire);

}  // namespace splox
