// The node's nftables table, as text for nft.
#pragma once

#include <map>
#include <string>

#include "supervisor/network/rules.h"

namespace splox::network {

struct Firewall {
  // With no links, it deletes the table.
  std::string Script() const;

  std::string table;
  std::string link_prefix;
  Range sandboxes;
  std::map<std::string, Rules> links;  // By name.
};

}  // namespace splox::network
