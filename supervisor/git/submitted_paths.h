// Remembers the local repositories that an admin of this host has submitted to a fleet as a
// harness. A fleet on loopback may clone those and no others, so a program that can only reach its
// NATS server cannot read the host's other repositories.
//
// The nodes of such a fleet share nothing but their host and their user. So each path is recorded
// as an empty file in a directory of that user, /var/tmp/splox-node-fleet-UID.
#pragma once

#include <string>

namespace splox::git {

// Both take an address in the form that NormalAddress() returns.
void RecordSubmitted(const std::string& path);
bool WasSubmitted(const std::string& path);

}  // namespace splox::git
