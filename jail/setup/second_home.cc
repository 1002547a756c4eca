#include "jail/setup/second_home.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/descriptors.h"
#include "jail/mount_api.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/node_links.h"

namespace splox::jail {

void AddSecondHome(int root, const std::string& own, const std::string& changes) {
  const std::string target = own == kHome ? kSecondHomeTarget : kSkillLinkMark + own.substr(1);
  const std::filesystem::path path = kSecondHome;
  const std::string name = path.filename();
  const Fd homes = TryOpenInRoot(root, path.parent_path(), O_PATH | O_DIRECTORY);
  // A failure is no error: a sandbox with a full disk has to start, so that it can be tidied.
  if (symlinkat(target.c_str(), homes, name.c_str()) == 0 || errno != EEXIST) return;

  // If the image has a directory at that path, the home is mounted over it, which changes nothing
  // on the disk.
  const Fd covered(openat(homes, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (covered.get() < 0) return;
  if (TryOpenInRoot(Open(changes, O_PATH), path, O_PATH | O_NOFOLLOW).get() >= 0) return;
  const Fd home = CheckFd(TryOpenInRoot(root, own, O_PATH).release(), "enter", own);
  Attach(CloneMount(home, "", Submounts::kInclude, 0), covered, "");
}

}  // namespace splox::jail
