#include "guest/tools/file_use/file_use.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "guest/tools/file_use/entries.h"
#include "guest/tools/files/rewrite.h"
#include "jail/protocol/tree/records.h"

namespace splox::jail {
namespace {

class FileUse {
 public:
  explicit FileUse(Call& call) : call_(call), writer_(call, call.attached.at(1)) {}

  void Run() {
    // In the order of FileRequest.Kind.
    static constexpr void (FileUse::*kKinds[])() = {
        &FileUse::Examine, &FileUse::List,   &FileUse::MakeDirectory,
        &FileUse::Move,    &FileUse::Remove, &FileUse::Read,
        &FileUse::Write,   &FileUse::Watch,  &FileUse::Space};
    const size_t kind = call_["kind"];
    if (kind >= std::size(kKinds))
      Fail("this sandbox's node is too old for that. Stop and start it.");
    try {
      (this->*kKinds[kind])();
    } catch (const std::system_error& refusal) {
      const std::string message = path_ + ": " + refusal.code().message();
      if (writer_.has_written()) Fail(message);
      writer_.WriteLine({{"errno", refusal.code().value()}, {"message", message}});
    }
  }

 private:
  std::string CleanPath(const char* argument) const {
    std::string path = std::filesystem::path(call_.Path(argument)).lexically_normal();
    if (path.size() > 1 && path.ends_with('/')) path.pop_back();
    return path;
  }

  Fd OpenRegular() {
    Fd file = OpenWithoutWaiting(path_, O_RDONLY);
    struct stat status;
    if (file.get() < 0 || fstat(file, &status) < 0) RefuseWithErrno(path_);
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    if (!S_ISREG(status.st_mode)) RefuseWithErrno(path_);
    return file;
  }

  static void MakeParentOf(const std::filesystem::path& path) {
    std::filesystem::create_directories(path.parent_path());
  }

  void Examine() { writer_.WriteLine(writer_.Describe(path_)); }

  void List() {
    const std::filesystem::directory_iterator can_be_listed(path_);
    Examine();
    ListBelow(path_, call_["depth"]);
  }

  void ListBelow(const std::string& directory, uint32_t depth) {
    std::error_code unreadable;
    const std::set<std::filesystem::path> paths(
        std::filesystem::directory_iterator(directory, unreadable), {});
    for (const std::filesystem::path& path : paths) {
      const Result entry = writer_.TryDescribe(path);
      if (entry.is_null()) continue;
      writer_.WriteLine(entry);
      if (depth > 1 && entry["type"] == "directory") ListBelow(path, depth - 1);
    }
  }

  void MakeDirectory() {
    MakeParentOf(path_);
    if (mkdir(path_.c_str(), ACCESSPERMS) == 0) return Examine();
    if (errno == EEXIST) errno = std::filesystem::is_directory(path_) ? EEXIST : ENOTDIR;
    RefuseWithErrno(path_);
  }

  void Move() {
    const std::string to = CleanPath("destination");
    writer_.Describe(path_);
    MakeParentOf(to);
    if (rename(path_.c_str(), to.c_str()) < 0) {
      if (errno != EXDEV) RefuseWithErrno(path_);
      const Finished moved = call_.Run({{"mv", "-T", "--", path_, to}, "/"});  // /tmp is a mount.
      if (moved.code != 0) Fail(moved.err);
    }
    writer_.WriteLine(writer_.Describe(to));
  }

  void Remove() {
    std::filesystem::remove_all(path_);
    writer_.WriteLine(Result::object());
  }

  void Read() {
    const Fd file = OpenRegular();
    Examine();
    std::vector<char> buffer(tree::kChunkBytes);
    while (const size_t count = Check(read(file, buffer.data(), buffer.size()), "read", path_)) {
      writer_.Write({buffer.data(), count});
    }
  }

  void Write() {
    MakeParentOf(path_);
    FileDraft draft(path_);
    const int input = call_.attached.at(0);
    std::vector<char> buffer(tree::kChunkBytes);
    for (size_t count = 1; count > 0;) {
      call_.Await(input, POLLIN);
      count = Check(read(input, buffer.data(), buffer.size()), "receive", path_);
      draft.Append({buffer.data(), count});
    }
    RequireWholeInput();
    draft.Commit();
    const std::string prefix(kMetadataPrefix);
    const Result had = writer_.Describe(path_)["metadata"];
    for (const auto& old : had.items()) removexattr(path_.c_str(), (prefix + old.key()).c_str());
    for (const auto& given : call_["metadata"].items()) {
      const std::string name = prefix + given.key(), value = given.value();
      if (setxattr(path_.c_str(), name.c_str(), value.data(), value.size(), 0) < 0) {
        RefuseWithErrno(path_);
      }
    }
    Examine();
  }

  // The input's pipe also ends when its sender dies. So the supervisor writes a byte to another
  // pipe once the client has said that it has sent everything.
  void RequireWholeInput() {
    const int confirmation = call_.attached.at(2);
    call_.Await(confirmation, POLLIN);
    if (char byte; read(confirmation, &byte, 1) != 1)
      Fail(path_ + " is unchanged, because its new content was cut short");
  }

  void Watch() { WatchDirectory(call_, writer_, path_, call_["depth"] > 0); }

  void Space() {
    struct statvfs space;
    if (statvfs(path_.c_str(), &space) < 0) RefuseWithErrno(path_);
    writer_.WriteLine({{"used", (space.f_blocks - space.f_bfree) * space.f_frsize},
                       {"total", space.f_blocks * space.f_frsize}});
  }

  Call& call_;
  EntryWriter writer_;
  const std::string path_ = CleanPath("path");
};

}  // namespace

Result UseFile(Call& call) {
  FileUse(call).Run();
  return nullptr;
}

}  // namespace splox::jail
