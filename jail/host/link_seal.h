// Keeps a routed sandbox's link shut whenever the host's nftables lack the node's table, which
// anyone's `nft flush ruleset` deletes.
//
// The *seal* is a pair of tc filters on the host's end of the link, which nft does not touch. One
// gives each packet from the sandbox a multicast source address, which Linux neither delivers nor
// forwards, and the node's table puts the real one back. The other lets a packet into the sandbox
// only if the table has marked it. Both pass ARP, and drop all else that is not IPv4.
#pragma once

#include <cstdint>
#include <string>

struct nl_sock;

namespace splox::jail {

inline constexpr uint32_t kAdmittedMark = 0x73706c78;

// Seals the link with that index, or renews its seal. `address` is the sandbox's. Blocks.
void SealLink(nl_sock* netlink, int link, const std::string& address);

}  // namespace splox::jail
