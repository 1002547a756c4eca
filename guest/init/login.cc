#include "guest/init/login.h"

#include <unistd.h>

#include "base/errors.h"
#include "jail/protocol/accounts.h"

namespace splox::jail {
namespace {

Login& StoredLogin() {
  static Login login;
  return login;
}

}  // namespace

void SetOwnLogin(Login login) { StoredLogin() = std::move(login); }

const Login& OwnLogin() { return StoredLogin(); }

bool HasOnlyUser() { return getuid() == kUserId; }

void RequireRootUser() {
  if (!HasOnlyUser()) return;
  Fail(
      "this sandbox has no user root, because its node runs without root. Do it as `user`, or run "
      "the node as root.");
}

Login ChooseLogin(const std::string& account, bool root) {
  Login login = account.empty() ? OwnLogin().Or(root) : Accounts::InOwnRoot().FindLogin(account);
  if (login.uid != kUserId) RequireRootUser();
  return login;
}

}  // namespace splox::jail
