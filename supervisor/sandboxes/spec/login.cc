#include "supervisor/sandboxes/spec/login.h"

#include <algorithm>
#include <climits>

#include "base/errors.h"
#include "base/json_text.h"
#include "base/wording.h"
#include "jail/protocol/accounts.h"

namespace splox {
namespace {

// The accounts of `host`, and of the images that were made before the node noted accounts.
constexpr char kUsualPasswd[] =
    "root:x:0:0::/root:\nuser:x:1000:1000::/home/user:\nnobody:x:65534:65534::/nonexistent:";
constexpr char kUsualGroups[] = "root:x:0:\nuser:x:1000:\nnogroup:x:65534:";

constexpr size_t kMostGroups = 1024;

bool IsPlainPath(const std::string& path) {
  return path.starts_with('/') && path.size() < PATH_MAX / 2 && ValidText(path) == path &&
         path.find('\0') == std::string::npos;
}

// The node puts ~/tools and ~/harness there.
bool CanBeHome(const std::string& path) {
  const auto holds_it = [&](const char* place) { return (path + "/").starts_with(place); };
  return IsPlainPath(path) && path != "/" && NormalTarget(path, {}) == path &&
         std::ranges::none_of(std::array{"/proc/", "/dev/", "/sys/", "/run/splox/"}, holds_it);
}

jail::Login FindInImage(const images::Image& image, const std::string& user, bool is_asked) {
  const bool is_known = !image.passwd().empty();
  jail::Login login;
  try {
    login = jail::Accounts(is_known ? image.passwd() : kUsualPasswd,
                           is_known ? image.group() : kUsualGroups)
                .FindLogin(user);
  } catch (...) {
    Fail("cannot run as " + std::string(is_asked ? "" : "the image's user ") + Quoted(user) + ": " +
         CurrentFailure() + " Choose another with --user.");
  }
  bool is_there = login.home == "/root" || std::ranges::count(image.homes(), login.home) > 0;
  for (const std::string& entry : image.env()) {
    if (is_asked || !image.has_config() || !entry.starts_with("HOME=")) continue;
    login.home = entry.substr(entry.find('=') + 1);
    is_there = true;
  }
  if (!is_there || !CanBeHome(login.home)) login.home = jail::kHome;
  login.workdir = login.home;
  return login;
}

}  // namespace

jail::Login ChooseLogin(const images::Image& image, const Spec& asked, bool has_one_id) {
  const bool wants_user = asked.user == jail::Login().name;
  if (has_one_id && !asked.user.empty() && !wants_user) {
    Fail(
        "this node runs without root, so its sandboxes have no account but `user`. Leave out "
        "--user.");
  }
  jail::Login login;
  if (!has_one_id && !asked.user.empty()) {
    login = FindInImage(image, asked.user, true);
  } else if (!has_one_id && image.has_config()) {
    login = FindInImage(image, image.user().empty() ? "root" : image.user(), false);
  }
  if (image.has_config() && !wants_user && !(has_one_id && image.workdir().empty()))
    ChangeWorkdir(login, "/" + image.workdir());
  if (!asked.workdir.empty()) ChangeWorkdir(login, asked.workdir);
  return login;
}

void ChangeWorkdir(jail::Login& login, const std::string& workdir) {
  if (!workdir.starts_with('/') && workdir != "~" && !workdir.starts_with("~/"))
    Fail("the working directory " + Quoted(workdir) + " must start with / or ~/");
  login.workdir = NormalTarget(workdir, login);
  if (login.workdir.empty()) login.workdir = "/";
}

void CheckLogin(const jail::Login& login) {
  const auto is_id = [](uint32_t id) { return id < jail::kIdsPerSandbox; };
  if (!is_id(login.uid) || !is_id(login.gid) || !std::ranges::all_of(login.groups, is_id) ||
      login.groups.size() > kMostGroups) {
    Fail("a sandbox's user has ids up to 65535, and at most 1024 groups");
  }
  if (!CanBeHome(login.home)) Fail(Quoted(login.home) + " cannot be a sandbox's home");
  if (!IsPlainPath(login.workdir)) Fail(Quoted(login.workdir) + " cannot be a working directory");
  if (!IsPlainPath("/" + login.name)) Fail(Quoted(login.name) + " cannot name a user");
}

}  // namespace splox
