// Finds the name servers to which the DNS relay passes queries.
#pragma once

#include <istream>
#include <string>
#include <vector>

namespace splox::gateway {

// Returns the name servers' addresses from a resolv.conf. If it lists none, returns loopback, as
// glibc does.
std::vector<std::string> ReadResolvers(std::istream& settings);

}  // namespace splox::gateway
