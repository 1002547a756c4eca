// Writes the node's nftables table as a script for nft. Only this table can open the seal of a
// routed sandbox's link, so without it the sandbox is cut off. See jail/host/link_seal.h.
#pragma once

#include <map>
#include <string>

#include "supervisor/config/network_rules.h"

namespace splox::network {

struct Firewall {
  struct Link {
    Rules rules;
    std::string address;  // The sandbox's address.
    int32_t mark = 0;     // The mark that the link's seal sets and expects.
  };

  // If there are no links, the script deletes the table.
  std::string Script() const;

  std::string table;
  std::string link_prefix;
  Range sandboxes;                    // The block from which routed sandboxes get their addresses.
  std::map<std::string, Link> links;  // The key is the link's name on the host.
};

}  // namespace splox::network
