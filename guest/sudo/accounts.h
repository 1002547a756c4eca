// The image's users and groups. A static program has only /etc/passwd and /etc/group for these.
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

// Its own, and those that list it as a member.
std::vector<gid_t> GroupsOf(const Account& account);

}  // namespace splox::jail
