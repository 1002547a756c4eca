#include "images/unpack/node_links.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "images/unpack/draft.h"
#include "jail/protocol/node_links.h"

namespace splox::images {
namespace {

// Empty for what is not a link.
std::string StartOfTarget(int parent, const std::string& name) {
  std::string target(16, '\0');
  target.resize(std::max<ssize_t>(readlinkat(parent, name.c_str(), target.data(), 16), 0));
  return target;
}

bool IsSkillLink(int parent, const std::string& name) {
  return StartOfTarget(parent, name).starts_with(jail::kSkillLinkMark);
}

}  // namespace

bool IsPutByNode(int parent, const std::string& name, const std::string& path) {
  if (path == jail::kSecondHome)
    return StartOfTarget(parent, name) == jail::kSecondHomeTarget || IsSkillLink(parent, name);
  if (path.ends_with(std::string("/") + jail::kSkillLibrary + "/" + name))
    return IsSkillLink(parent, name);
  if (name != jail::kSkillLibrary) return false;
  const Fd library(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (library.get() < 0) return false;
  const std::vector<Child> children = ListChildren(library, path);
  return !children.empty() && std::ranges::all_of(children, [&](const Child& child) {
    return IsSkillLink(library, child.name);
  });
}

}  // namespace splox::images
