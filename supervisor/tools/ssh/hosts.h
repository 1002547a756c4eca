// Decides which hosts of [ssh] a sandbox may use. A shell on a host reaches all that the host
// reaches, so no sandbox has one unless somebody chose to give it.
#pragma once

#include "supervisor/sandboxes/sandbox.h"

namespace splox::ssh {

// A tenant's sandbox has the hosts that the config grants the tenant. An admin's sandbox has those
// that one of its network rules names exactly, as HOST:PORT. The key is the ID of [ssh.ID].
std::map<std::string, SshConfig> HostsOf(Sandbox& sandbox);

// Returns a sentence that says how the operator gives the sandbox another host.
std::string HowToGetHost(Sandbox& sandbox);

}  // namespace splox::ssh
