// Looks up the image's users and groups. A static program cannot use NSS, so this reads /etc/passwd
// and /etc/group.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace splox::jail {

struct Account {
  std::string name;
  uid_t uid;
  gid_t gid;
  std::string home;
  std::string shell;
};

// Each takes a name or "#ID". They fail for a name that is not listed.
Account FindAccount(const std::string& user);
gid_t FindGroup(const std::string& group);

// The account's primary group, and the groups that list it as a member.
std::vector<gid_t> GroupsOf(const Account& account);

}  // namespace splox::jail
