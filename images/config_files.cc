#include "images/config_files.h"

#include <kj/encoding.h>
#include <openssl/evp.h>

#include "base/descriptors.h"
#include "base/split.h"

namespace splox::images {
namespace {

bool HasMd5(const std::string& text, const std::string& wanted) {
  kj::byte digest[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  EVP_Digest(text.data(), text.size(), digest, &size, EVP_md5(), nullptr);
  return size > 0 && kj::encodeHex(kj::arrayPtr(digest, size)).cStr() == wanted;
}

bool IsPublicFile(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code absent;
  for (fs::path at = path; at.has_relative_path(); at = at.parent_path()) {
    const fs::file_status status = fs::symlink_status(at, absent);
    if (absent || fs::is_symlink(status) ||
        (status.permissions() & fs::perms::others_read) == fs::perms::none)
      return false;
  }
  return fs::is_regular_file(path, absent);
}

}  // namespace

// dpkg lists a path and then its digest. ucf, which keeps generated files, lists the digest first.
std::vector<std::filesystem::path> UnchangedConfigFiles() {
  std::vector<std::filesystem::path> paths;
  for (const char* list : {"/var/lib/dpkg/status", "/var/lib/ucf/hashfile"}) {
    for (const std::string& line : SplitWords(TryReadFile(list).value_or(""), "\n")) {
      if (line.find(" /etc/") == std::string::npos) continue;
      std::vector<std::string> words = SplitWords(line, " ");
      if (words.size() != 2) continue;
      if (!words[0].starts_with('/')) std::swap(words[0], words[1]);
      if (words[0].starts_with("/etc/") && IsPublicFile(words[0]) &&
          HasMd5(TryReadFile(words[0]).value_or(""), words[1])) {
        paths.emplace_back(words[0]);
      }
    }
  }
  return paths;
}

}  // namespace splox::images
