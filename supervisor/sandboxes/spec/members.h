// Reads and writes the members of a spec that are not scalars, for the table in fields.cc.
#pragma once

#include "supervisor/sandboxes/spec/member.h"

namespace splox {

std::vector<MountSpec> ReadMounts(capnp::List<rpc::Mount>::Reader wire);

SpecMember HarnessMember();
SpecMember MountsMember();
SpecMember HarnessGitMember();
SpecMember SecretsMember();
SpecMember NetworkMember();
SpecMember EnvMember();
SpecMember LabelsMember();
SpecMember VolumesMember();
SpecMember LoginMember();
SpecMember ServicesMember();

}  // namespace splox
