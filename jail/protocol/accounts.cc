#include "jail/protocol/accounts.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/errors.h"
#include "base/parse_number.h"
#include "base/split.h"
#include "base/wording.h"

namespace splox::jail {
namespace {

constexpr size_t kLargestAccountFile = 256 << 10;

// Empty for a name.
std::optional<uint32_t> ParseId(const std::string& text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) return {};
  const std::optional<uint32_t> id = ParseNumber<uint32_t>(text);
  if (id && *id < kIdsPerSandbox) return id;
  Fail("a sandbox has only the ids from 0 to 65535, and not " + Abbreviate(text) + ".");
}

std::vector<std::string> FieldsOfAccount(const std::string& line) {
  std::vector<std::string> fields = Split(line, ':');
  fields.resize(7);
  return fields;
}

}  // namespace

std::string ReadAccountFile(int file) {
  std::string text(kLargestAccountFile, '\0');
  text.resize(std::max<ssize_t>(0, read(file, text.data(), text.size())));
  return text;
}

Accounts::Accounts(std::string_view passwd, std::string_view group) {
  for (const std::string& line : SplitWords(passwd, "\r\n")) {
    const auto fields = FieldsOfAccount(line);
    const auto uid = ParseNumber<uint32_t>(fields[2]), gid = ParseNumber<uint32_t>(fields[3]);
    if (!uid || !gid) continue;
    users_.push_back({fields[0], *uid, *gid, fields[5], fields[6].empty() ? "/bin/sh" : fields[6]});
  }
  for (const std::string& line : SplitWords(group, "\r\n")) {
    const auto fields = FieldsOfAccount(line);
    if (const auto gid = ParseNumber<uint32_t>(fields[2]))
      groups_.push_back({fields[0], *gid, SplitWords(fields[3], ",")});
  }
}

Accounts Accounts::InOwnRoot() {
  const auto text_of = [](const char* path) {
    return ReadAccountFile(Fd(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
  };
  return {text_of("/etc/passwd"), text_of("/etc/group")};
}

Account Accounts::FindUser(const std::string& user) const {
  const std::optional<uint32_t> id = user == "root" ? 0 : ParseId(user);
  for (const Account& account : users_) {
    if (id ? account.uid != *id : account.name != user) continue;
    ParseId(std::to_string(std::max(account.uid, account.gid)));
    return account;
  }
  if (id == 0U) return {"root", 0, 0, "/root", "/bin/sh"};
  if (id) return {user, *id, 0, "/", "/bin/sh"};
  Fail("/etc/passwd has no user " + Quoted(user) + ".");
}

uint32_t Accounts::FindGroup(const std::string& group) const {
  if (const std::optional<uint32_t> id = group == "root" ? 0 : ParseId(group)) return *id;
  const auto found = std::ranges::find(groups_, group, &Group::name);
  if (found == groups_.end()) Fail("/etc/group has no group " + Quoted(group) + ".");
  return ParseId(std::to_string(found->gid)).value_or(0);
}

std::vector<uint32_t> Accounts::GroupsOf(const Account& account) const {
  std::vector<uint32_t> ids;
  for (const Group& group : groups_) {
    if (group.gid < kIdsPerSandbox && std::ranges::count(group.members, account.name) > 0)
      ids.push_back(group.gid);
  }
  return ids;
}

Login Accounts::FindLogin(const std::string& user_and_group) const {
  const size_t colon = user_and_group.find(':');
  const Account account = FindUser(user_and_group.substr(0, colon));
  Login login{account.name, account.uid, account.gid, {}, account.home, account.home};
  if (colon == std::string::npos) {
    login.groups = GroupsOf(account);
    if (!login.groups.empty()) login.groups.push_back(account.gid);  // As a login does.
  } else {
    login.gid = FindGroup(user_and_group.substr(colon + 1));
  }
  return login;
}

}  // namespace splox::jail
