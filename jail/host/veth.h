// The veth link between a routed sandbox and the host. Every function here blocks.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace splox::jail {

struct Veth {
  std::string name;  // On the host. Inside it is eth0.
  std::string host_address;
  std::string inner_address;
  uint32_t first_host_id;
  int32_t mark;  // See link_seal.h.
};

// Sets up the link, and skips the steps that are already done, so it also completes the link of an
// adopted sandbox. `network` is the sandbox's network namespace.
void ConnectVeth(const Veth& veth, int network);

std::vector<std::string> LinksNamed(const std::string& prefix);
void DeleteLink(const std::string& name);

}  // namespace splox::jail
