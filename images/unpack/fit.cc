#include "images/unpack/fit.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "base/descriptors.h"
#include "images/etc_files.h"
#include "jail/protocol/accounts.h"
#include "jail/protocol/sudo_places.h"

namespace splox::images {
namespace {

bool Holds(const Draft& draft, const std::string& path) {
  return TryOpenInRoot(draft.root(), path, O_PATH).get() >= 0;
}

void PutText(Draft& draft, const std::string& path, const std::string& text,
             const Draft::Attributes& attributes = {0644}) {
  Fd file = draft.BeginFile(path);
  draft.Write(file, path, text, 0);
  draft.CloseFile(std::move(file), path, std::ssize(text), attributes);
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

std::string ReadAccounts(const Draft& draft, const char* path) {
  return jail::ReadAccountFile(TryOpenInRoot(draft.root(), path, O_RDONLY | O_NONBLOCK));
}

// Adds at the end those of the lines whose account the file lacks, so that no id changes its name.
void AddMissingAccounts(Draft& draft, const char* path, std::initializer_list<std::string> lines) {
  const std::string had =
      ReadAll(TryOpenInRoot(draft.root(), path, O_RDONLY | O_NONBLOCK)).value_or("");
  std::string text = had;
  for (const std::string& line : lines) {
    if (("\n" + had).find("\n" + line.substr(0, line.find(':') + 1)) != std::string::npos) continue;
    text += (text.empty() || text.ends_with('\n') ? "" : "\n") + line + "\n";
  }
  if (text == had) return;
  // Images for OpenShift let their user write to the file.
  struct stat status {
    .st_mode = 0644
  };
  fstat(TryOpenInRoot(draft.root(), path, O_PATH), &status);
  PutText(draft, path, text, {status.st_mode & ALLPERMS, status.st_uid, status.st_gid});
}

bool HasEntries(const Draft& draft, const std::string& path) {
  const Fd directory = TryOpenInRoot(draft.root(), path, O_PATH | O_DIRECTORY);
  return directory.get() >= 0 && !ListChildren(directory, path).empty();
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

void Fit(Draft& draft, bool keeps_accounts) {
  if (!Holds(draft, "/home/")) draft.Remove("/home");
  const std::string shell = Holds(draft, "/bin/bash") ? "/bin/bash" : "/bin/sh";
  const std::string root = "root:x:0:0:root:/root:" + shell,
                    user = "user:x:1000:1000:user:/home/user:" + shell;
  if (keeps_accounts) {
    AddMissingAccounts(draft, "/etc/passwd", {root, user});
    AddMissingAccounts(draft, "/etc/group", {"root:x:0:", "user:x:1000:"});
  } else {
    AddAccount(draft, "/etc/passwd", root, user);
    AddAccount(draft, "/etc/group", "root:x:0:", "user:x:1000:");
  }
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
  if (!keeps_accounts || !Holds(draft, jail::kHome + std::string("/")))
    draft.AddDirectory(jail::kHome, {0755, jail::kUserId, jail::kUserId});
  draft.AddDirectory("/tmp", {01777});
  if (!keeps_accounts) GiveHomeToUser(draft);
  for (const char* path :
       {"/dev", "/proc", "/sys", "/run", "/run/splox", "/home/user/tools", "/root/tools"}) {
    if (!Holds(draft, path + std::string("/"))) draft.Remove(path);
  }
}

void Survey(const Draft& draft, Unpacked& found) {
  Image& image = *found.mutable_image();
  image.set_has_home(HasEntries(draft, jail::kHome));
  image.set_has_tmp(HasEntries(draft, "/tmp"));
  image.set_passwd(ReadAccounts(draft, "/etc/passwd"));
  image.set_group(ReadAccounts(draft, "/etc/group"));
  const jail::Accounts accounts(image.passwd(), "");
  for (const jail::Account& account : accounts.users()) {
    if (Holds(draft, account.home + "/")) image.add_homes(account.home);
  }
  if (Holds(draft, "/bin/sh") || Holds(draft, "/bin/bash")) return;
  found.add_warnings("it has no /bin/sh, which compute_exec and compute_shell need.");
}

}  // namespace splox::images
