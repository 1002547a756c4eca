#include "guest/tools/file_use/entries.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <filesystem>
#include <fstream>

#include "base/descriptors.h"

namespace splox::jail {
namespace {

Result MetadataOf(const std::string& path) {
  Result metadata = Result::object();
  char names[4096], value[4096];
  const ssize_t listed = listxattr(path.c_str(), names, sizeof names);
  for (const char* name = names; name < names + listed; name += strlen(name) + 1) {
    if (!std::string_view(name).starts_with(kMetadataPrefix)) continue;
    const ssize_t size = getxattr(path.c_str(), name, value, sizeof value);
    if (size >= 0) metadata[name + kMetadataPrefix.size()] = std::string(value, size);
  }
  return metadata;
}

}  // namespace

void RefuseWithErrno(const std::string& path) {
  throw std::system_error(errno, std::generic_category(), path);
}

Result EntryWriter::TryDescribe(const std::string& path) {
  struct stat status;
  if (lstat(path.c_str(), &status) < 0) return nullptr;
  Result entry{{"path", path}};
  std::error_code gone;
  if (S_ISLNK(status.st_mode)) entry["target"] = std::filesystem::read_symlink(path, gone).native();
  entry["type"] = S_ISLNK(status.st_mode) ? "link" : S_ISDIR(status.st_mode) ? "directory" : "file";
  entry["size"] = status.st_size;
  entry["mode"] = status.st_mode & ALLPERMS;
  entry["owner"] = NameOf("/etc/passwd", status.st_uid);
  entry["group"] = NameOf("/etc/group", status.st_gid);
  entry["modified_ms"] = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000;
  entry["metadata"] = MetadataOf(path);
  return entry;
}

Result EntryWriter::Describe(const std::string& path) {
  Result entry = TryDescribe(path);
  if (!entry.is_null()) return entry;
  if (errno == ENOTDIR) errno = ENOENT;  // Nothing exists below a file.
  RefuseWithErrno(path);
}

// Reads the name from `file`, because a static program cannot use the C library's lookup.
const std::string& EntryWriter::NameOf(const char* file, uint32_t id) {
  const auto [known, is_new] = names_.try_emplace({file, id}, std::to_string(id));
  std::ifstream lines(is_new ? file : "");
  for (std::string line; std::getline(lines, line);) {
    const size_t first = line.find(':'), second = line.find(':', first + 1);
    if (!line.substr(second + 1).starts_with(std::to_string(id) + ":")) continue;
    return known->second = line.substr(0, first);
  }
  return known->second;
}

void EntryWriter::WriteLine(const Result& line) { Write(exact::DumpJson(line) + "\n"); }

void EntryWriter::Write(std::string_view bytes) {
  has_written_ = true;
  call_.Await(output_, POLLOUT);
  if (!WriteAll(output_, bytes)) FailWithErrno("answer");
}

}  // namespace splox::jail
