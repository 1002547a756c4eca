// Finds the name servers to which the DNS relay passes queries.
#pragma once

#include <istream>
#include <string>
#include <vector>

namespace splox::gateway {

// The addresses of the name servers in a resolv.conf. Without any it is loopback, as for glibc.
std::vector<std::string> ReadResolvers(std::istream& settings);

}  // namespace splox::gateway
