#include "guest/sudo/accounts.h"

#include <grp.h>
#include <pwd.h>

#include <cstdio>
#include <memory>
#include <optional>

#include "base/errors.h"
#include "base/parse_number.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

using AccountFile = std::unique_ptr<FILE, int (*)(FILE*)>;

AccountFile OpenAccountFile(const char* path) { return {fopen(path, "re"), fclose}; }

std::optional<uint32_t> IdIn(const std::string& name) {
  if (!name.starts_with('#')) return std::nullopt;
  const std::optional<uint32_t> id = ParseNumber<uint32_t>(name.substr(1));
  if (!id || *id >= kIdsPerSandbox) {
    Fail(name + " is no id from #0 to #65535.");
  }
  return id;
}

}  // namespace

Account FindAccount(const std::string& user) {
  const std::optional<uint32_t> id = user == "root" ? 0 : IdIn(user);
  const AccountFile file = OpenAccountFile("/etc/passwd");
  while (const passwd* entry = file ? fgetpwent(file.get()) : nullptr) {
    if (id ? entry->pw_uid != *id : entry->pw_name != user) continue;
    return {entry->pw_name, entry->pw_uid, entry->pw_gid, entry->pw_dir,
            *entry->pw_shell == 0 ? "/bin/sh" : entry->pw_shell};
  }
  if (!id) Fail("/etc/passwd has no user " + user + ".");
  return {user, *id, *id, "/", "/bin/sh"};
}

gid_t FindGroup(const std::string& group) {
  if (const std::optional<uint32_t> id = IdIn(group)) return *id;
  const AccountFile file = OpenAccountFile("/etc/group");
  while (const auto* entry = file ? fgetgrent(file.get()) : nullptr) {
    if (entry->gr_name == group) return entry->gr_gid;
  }
  Fail("/etc/group has no group " + group + ".");
}

std::vector<gid_t> GroupsOf(const Account& account) {
  std::vector<gid_t> groups{account.gid};
  const AccountFile file = OpenAccountFile("/etc/group");
  while (const group* entry = file ? fgetgrent(file.get()) : nullptr) {
    for (char** member = entry->gr_mem; *member != nullptr; ++member) {
      if (*member == account.name) groups.push_back(entry->gr_gid);
    }
  }
  return groups;
}

}  // namespace splox::jail
