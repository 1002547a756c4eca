// What every image has in /etc.
#pragma once

namespace splox::images {

struct EtcFile {
  const char* name;
  const char* text;
  bool only_if_missing = false;
};

inline constexpr EtcFile kEtcFiles[] = {
    {"hostname", "sandbox\n"},
    {"hosts", "127.0.0.1 localhost\n127.0.1.1 sandbox\n::1 localhost ip6-localhost\n"},
    {"resolv.conf", "nameserver 127.0.0.1\n"},  // The node answers there, if there is a network.
    {"host.conf", "multi on\n", true},  // Without it, glibc finds only one address of localhost.
    {"gitconfig",
     "[user]\n\tname = Agent\n\temail = agent@sandbox.invalid\n[init]\n\tdefaultBranch = main\n",
     true},
};

}  // namespace splox::images
