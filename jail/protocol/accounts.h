// Looks up an image's users and groups in the text of its /etc/passwd and /etc/group. NSS is of no
// use for that, since it would load the image's libraries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jail/protocol/login.h"

namespace splox::jail {

struct Account {
  std::string name;
  uint32_t uid;
  uint32_t gid;
  std::string home;
  std::string shell;
};

// Returns the start of an open file of accounts, or no text if it cannot be read.
std::string ReadAccountFile(int file);

class Accounts {
 public:
  Accounts(std::string_view passwd, std::string_view group);

  // Reads the two files, inside a sandbox.
  static Accounts InOwnRoot();

  const std::vector<Account>& users() const { return users_; }

  // Each takes a name or a number. They fail for a name that is not listed. As in Docker, a number
  // that is not listed has the group 0 and the home "/".
  Account FindUser(const std::string& user) const;
  uint32_t FindGroup(const std::string& group) const;

  // The groups that list the account as a member.
  std::vector<uint32_t> GroupsOf(const Account& account) const;

  // Takes USER or USER:GROUP. The result's working directory is its home.
  Login FindLogin(const std::string& user_and_group) const;

 private:
  struct Group {
    std::string name;
    uint32_t gid;
    std::vector<std::string> members;
  };

  std::vector<Account> users_;
  std::vector<Group> groups_;
};

}  // namespace splox::jail
