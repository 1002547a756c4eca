#include "images/unpack/fit.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "base/descriptors.h"
#include "images/etc_files.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/sudo_places.h"

namespace splox::images {
namespace {

bool Holds(const Draft& draft, const std::string& path) {
  return TryOpenInRoot(draft.root(), path, O_PATH).get() >= 0;
}

void PutText(Draft& draft, const std::string& path, const std::string& text) {
  Fd file = draft.BeginFile(path);
  draft.Write(file, path, text, 0);
  draft.CloseFile(std::move(file), path, std::ssize(text), {0644});
}

// `user` goes before any other account with the same id, so that a lookup of the id finds that
// name.
void AddAccount(Draft& draft, const std::string& path, const std::string& root,
                const std::string& user) {
  const Fd file = TryOpenInRoot(draft.root(), path, O_RDONLY | O_NONBLOCK);
  std::istringstream lines(ReadAll(file).value_or(""));
  std::string first = root, others;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("root:")) {
      first = line;
    } else if (!line.starts_with("user:")) {
      others += line + "\n";
    }
  }
  PutText(draft, path, first + "\n" + user + "\n" + others);
}

// The image's own `user` may have had another id.
void GiveHomeToUser(Draft& draft) {
  const Fd home = TryOpenInRoot(draft.root(), jail::kHome, O_PATH);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(PathOf(home))) {
    const std::string& path = entry.path().native();
    struct stat status;
    if (lstat(path.c_str(), &status) < 0 || status.st_uid == 0 || status.st_uid == jail::kUserId)
      continue;
    const std::string inside = jail::kHome + path.substr(PathOf(home).size());
    draft.CountCopyOf(inside);
    Check(lchown(path.c_str(), jail::kUserId, jail::kUserId), "set the owner of", inside);
  }
}

}  // namespace

void Fit(Draft& draft) {
  if (!Holds(draft, "/home/")) draft.Remove("/home");
  const std::string shell = Holds(draft, "/bin/bash") ? "/bin/bash" : "/bin/sh";
  AddAccount(draft, "/etc/passwd", "root:x:0:0:root:/root:" + shell,
             "user:x:1000:1000:user:/home/user:" + shell);
  AddAccount(draft, "/etc/group", "root:x:0:", "user:x:1000:");
  for (const EtcFile& file : kEtcFiles) {
    const std::string path = std::string("/etc/") + file.name;
    if (!file.only_if_missing || !Holds(draft, path)) PutText(draft, path, file.text);
  }
  if (!Holds(draft, "/root")) draft.AddDirectory("/root", {0700});
  // Links sudo there too, because a login shell takes its PATH from the image.
  if (Holds(draft, "/usr/local/bin/")) {
    draft.AddSymlink("/usr/local/bin/sudo", jail::kSudoProgram, {0777});
  }
  // The node mounts something on each of the paths below, which a file or a dangling link would
  // prevent.
  draft.AddDirectory(jail::kHome, {0755, jail::kUserId, jail::kUserId});
  draft.AddDirectory("/tmp", {01777});
  GiveHomeToUser(draft);
  for (const char* path : {"/dev", "/proc", "/run", "/run/splox", "/home/user/tools"}) {
    if (!Holds(draft, path + std::string("/"))) draft.Remove(path);
  }
}

void Survey(const Draft& draft, Unpacked& found) {
  const Fd home = TryOpenInRoot(draft.root(), jail::kHome, O_PATH | O_DIRECTORY);
  found.set_has_home(home.get() >= 0 && !ListChildren(home, jail::kHome).empty());
  if (Holds(draft, "/bin/sh") || Holds(draft, "/bin/bash")) return;
  found.add_warnings("it has no /bin/sh, which compute_exec and compute_shell need.");
}

}  // namespace splox::images
