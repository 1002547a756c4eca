#include "images/host_image.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <string_view>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "base/host_root.h"
#include "images/config_files.h"
#include "images/etc_files.h"
#include "jail/protocol/sudo_places.h"

namespace splox::images {
namespace {

namespace fs = std::filesystem;

constexpr int kRecipeVersion = 4;  // Raise this with any change to the tables below.

constexpr struct {
  const char* path;
  mode_t mode = 0755;
} kDirectories[] = {
    {"root/dev"},
    {"root/etc"},
    {"root/etc/chromium.d"},
    {"root/home/user"},
    {"root/mnt"},
    {"root/opt"},
    {"root/proc"},
    {"root/root", 0700},
    {"root/run/splox"},
    {"root/srv"},
    {"root/sys"},
    {"root/tmp", 01777},
    {"root/run/lock", 01777},
    {"root/usr"},
    {"root/var/cache"},
    {"root/var/lib"},
    {"root/var/log"},
    {"root/var/tmp", 01777},
    {"usr/local/bin"},
};

constexpr struct {
  const char* path;
  const char* text;
  mode_t mode = 0644;
} kFiles[] = {
    {"root/etc/passwd",
     "root:x:0:0:root:/root:/bin/bash\n"
     "user:x:1000:1000:user:/home/user:/bin/bash\n"
     "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n"},
    {"root/etc/group", "root:x:0:\ntty:x:5:\nuser:x:1000:\nnogroup:x:65534:\n"},
    // Debian generates these on each machine, and su, runuser, passwd and sshd need them.
    {"root/etc/pam.d/common-account", "account required pam_unix.so\n"},
    {"root/etc/pam.d/common-auth", "auth required pam_unix.so\n"},
    {"root/etc/pam.d/common-password", "password required pam_unix.so yescrypt\n"},
    {"root/etc/pam.d/common-session", "session required pam_unix.so\n"},
    {"root/etc/pam.d/common-session-noninteractive", "session required pam_unix.so\n"},
    {"root/etc/environment", ""},
    {"root/etc/default/locale", ""},
    {"root/etc/shells", "/bin/sh\n/bin/bash\n/usr/bin/sh\n/usr/bin/bash\n"},
    {"root/etc/shadow", "root:*:::::::\nuser:*:::::::\nnobody:*:::::::\n", 0600},
    {"root/etc/chromium.d/README", ""},  // Debian's chromium script fails without a file there.
    {"root/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n"},
    {"usr/lib/python3/dist-packages/splox.pth", "/run/splox/python\nimport splox_site\n"},
};

constexpr struct {
  const char* path;
  const char* target;
} kLinks[] = {{"root/etc/mtab", "../proc/self/mounts"},
              {"usr/local/bin/sudo", jail::kSudoProgram},  // A login shell sets its own PATH.
              {"root/var/run", "../run"},
              {"root/var/lock", "../run/lock"}};

constexpr const char* kUsrLinks[] = {"bin", "sbin", "lib", "lib32", "lib64", "libx32"};

// What programs in /usr need from the host's /etc, none of it particular to the machine. Only what
// everyone may read is copied.
constexpr const char* kFromHost[] = {
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/os-release",
    "/etc/debian_version",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/ca-trust/extracted",
    "/etc/pki/tls/certs",
    "/etc/fonts",
    "/etc/terminfo",
    "/etc/inputrc",
    "/etc/matplotlibrc",
    "/etc/python3*/sitecustomize.py",
    "/etc/java-*-openjdk",
    "/etc/ImageMagick-*",
};

// Locally built software keeps its settings and data here.
constexpr const char* kMasked[] = {"usr/local/etc", "usr/local/var"};

constexpr char kLocales[] = "/usr/lib/locale";
constexpr uint64_t kLargestLocaleArchive = 16 << 20;

// Installing a package, a library, an alternative, a certificate or a locale changes one of these.
constexpr const char* kPackageStateFiles[] = {"/var/lib/dpkg/status",
                                              "/var/lib/rpm/rpmdb.sqlite",
                                              "/var/lib/pacman/local",
                                              "/etc/ld.so.cache",
                                              "/etc/alternatives",
                                              "/etc/ssl/certs",
                                              "/usr/lib/locale/locale-archive"};

void MakeDirectories(const fs::path& path, mode_t mode = 0755) {
  if (fs::exists(path)) return;
  MakeDirectories(path.parent_path());
  fs::create_directory(path);
  Check(chmod(path.c_str(), mode), "set the mode of", path.native());
}

void WriteInTree(const fs::path& path, std::string_view text, mode_t mode = 0644) {
  MakeDirectories(path.parent_path());
  const Fd file = Open(path, O_WRONLY | O_CREAT);
  if (fchmod(file, mode) < 0 || !WriteAll(file, text)) FailWithErrno("write", path.native());
}

void CopyPublic(const fs::path& from, const fs::path& to) {
  const fs::file_status status = fs::symlink_status(from);
  if ((status.permissions() & fs::perms::others_read) == fs::perms::none) return;
  MakeDirectories(to.parent_path());
  if (fs::is_symlink(status)) {
    fs::copy_symlink(from, to);
  } else if (fs::is_regular_file(status)) {
    fs::copy_file(from, to);
  } else if (fs::is_directory(status)) {
    MakeDirectories(to);
    for (const fs::path& child : fs::directory_iterator(from))
      CopyPublic(child, to / child.filename());
  }
}

void CopyFromHost(const char* pattern, const fs::path& root) {
  glob_t matches{};
  glob(pattern, 0, nullptr, &matches);
  const std::vector<fs::path> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  for (const fs::path& path : paths) CopyPublic(path, root / path.relative_path());
}

// Puts the locale in glibc's archive, because every program loads it at its start. Loading from a
// directory takes 26 lookups through the overlay, and loading from the archive takes one.
void ArchiveLocale(const fs::path& tree) {
  const fs::path locale = fs::path(kLocales) / "C.utf8",
                 archive = fs::path(kLocales) / "locale-archive";
  if (fs::exists(archive) && fs::file_size(archive) > kLargestLocaleArchive) return;
  const fs::path ours = tree / archive.relative_path();
  MakeDirectories(ours.parent_path());
  try {
    if (fs::exists(archive)) fs::copy_file(archive, ours);
    RunSystemProgram({"localedef", "--prefix", tree, "--replace", "--add-to-archive", locale},
                     "libc-bin");
    Check(chmod(ours.c_str(), 0644), "set the mode of", ours.native());
  } catch (...) {
    // Not every host has localedef and that locale. Without the archive, programs only start more
    // slowly.
    fs::remove(ours);
  }
}

void Generate(const fs::path& tree) {
  for (const auto& [path, mode] : kDirectories) MakeDirectories(tree / path, mode);
  for (const auto& [path, text, mode] : kFiles) WriteInTree(tree / path, text, mode);
  for (const EtcFile& file : kEtcFiles) WriteInTree(tree / "root/etc" / file.name, file.text);
  for (const auto& [path, target] : kLinks) fs::create_symlink(target, tree / path);
  for (const std::string name : kUsrLinks) {
    if (fs::exists("/usr/" + name)) fs::create_symlink("usr/" + name, tree / "root" / name);
  }
  for (const char* pattern : kFromHost) CopyFromHost(pattern, tree / "root");
  for (const fs::path& path : UnchangedConfigFiles()) {
    const fs::path ours = tree / "root" / path.relative_path();
    if (!fs::exists(fs::symlink_status(ours))) CopyPublic(path, ours);
  }
  if (!fs::exists("/usr/bin/python") && !fs::exists("/usr/local/bin/python"))
    fs::create_symlink("/usr/bin/python3", tree / "usr/local/bin/python");
  ArchiveLocale(tree);
  const char* opaque = IsHostRoot() ? "trusted.overlay.opaque" : "user.overlay.opaque";
  for (const char* path : kMasked) {
    MakeDirectories(tree / path);
    Check(setxattr((tree / path).c_str(), opaque, "y", 1, 0),
          "mark a directory opaque (the state directory needs extended attributes) in",
          tree.native());
  }
}

}  // namespace

uint64_t HostImage::Version() {
  std::string facts = std::to_string(kRecipeVersion);
  for (const char* path : kPackageStateFiles) {
    struct stat status {};
    stat(path, &status);
    facts += " " + std::to_string(status.st_ctim.tv_sec) + std::to_string(status.st_ctim.tv_nsec);
  }
  return std::hash<std::string>()(facts);
}

fs::path HostImage::Tree(uint64_t version) const {
  fs::path tree = directory_ / std::to_string(version);
  if (!fs::exists(tree)) {
    const fs::path draft = directory_ / "draft";
    fs::create_directories(directory_);
    fs::remove_all(draft);
    Generate(draft);
    fs::rename(draft, tree);
  }
  return tree;
}

void HostImage::Prune() const { fs::remove_all(directory_); }

}  // namespace splox::images
