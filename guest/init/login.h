// The login of the sandbox in which this process runs.
#pragma once

#include <string>

#include "jail/protocol/login.h"

namespace splox::jail {

// The launcher sets it once, before pid 1 exists.
void SetOwnLogin(Login login);
const Login& OwnLogin();

// True on a node without root, whose sandboxes have no account but `user`.
bool HasOnlyUser();

// Fails, saying why, in such a sandbox.
void RequireRootUser();

// Returns the login that a request asks for, by the rules at Exec in frames.proto. Fails if the
// sandbox lacks that account.
Login ChooseLogin(const std::string& account, bool root);

}  // namespace splox::jail
