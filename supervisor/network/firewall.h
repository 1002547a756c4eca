// The node's nftables table, as text for nft. It alone can open the seal of a routed sandbox's
// link, so without it the sandbox is cut off. See jail/host/link_seal.h.
#pragma once

#include <map>
#include <string>

#include "supervisor/config/network_rules.h"

namespace splox::network {

struct Firewall {
  // With no links, it deletes the table.
  std::string Script() const;

  std::string table;
  std::string link_prefix;
  Range sandboxes;
  std::map<std::string, Rules> links;            // By name.
  std::map<std::string, std::string> addresses;  // Of the sandbox behind each of those.
};

}  // namespace splox::network
