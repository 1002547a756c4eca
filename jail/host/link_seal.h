// Keeps a routed sandbox's link shut unless the host's nftables hold the node's current rules for
// it. Anyone's `nft flush ruleset` deletes those rules, and loading a saved ruleset brings back old
// ones, perhaps of another sandbox that had the same address.
//
// The *seal* is a pair of tc filters on the host's end of the link, which nft does not touch. Both
// know the link's *mark*, a number that changes with the sandbox and with its rules. One filter
// gives each packet from the sandbox that mark, and a multicast source address, which Linux neither
// delivers nor forwards. The node's table puts the real address back only if it expects that mark.
// The other filter lets a packet into the sandbox only if the table has given it that mark. Both
// pass ARP, and drop all else that is not IPv4.
#pragma once

#include <cstdint>
#include <string>

struct nl_sock;

namespace splox::jail {

// Seals the link with that index, or renews its seal. `address` is the sandbox's, and `mark` is
// positive. Blocks.
void SealLink(nl_sock* netlink, int link, const std::string& address, int32_t mark);

}  // namespace splox::jail
