// Chooses who a sandbox's commands act as, by the rules of `docker run`.
#pragma once

#include "images/image.pb.h"
#include "supervisor/sandboxes/spec/spec.h"

namespace splox {

// `has_one_id` is true on a node without root, whose sandboxes have no account but `user`.
jail::Login ChooseLogin(const images::Image& image, const Spec& asked, bool has_one_id);

// Gives the login another working directory, which is absolute or starts with "~".
void ChangeWorkdir(jail::Login& login, const std::string& workdir);

// Fails for a login that no sandbox can have.
void CheckLogin(const jail::Login& login);

}  // namespace splox
