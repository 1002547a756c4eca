// Writes the tree that becomes a layer or an imported disk, within a limit on its size.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace splox::images {

// The names in a directory, with their inode numbers. An overlay may put the number of a file's
// layer into the upper half of those, so only the lower half is the same in two overlays.
struct Child {
  std::string name;
  uint32_t inode;
};
std::vector<Child> ListChildren(int directory, const std::string& path);

// Whether an image or a sandbox's archive carries this extended attribute.
bool IsPortableAttribute(std::string_view name);
std::map<std::string, std::string> ReadPortableAttributes(int file);

// Paths start with "/", have no "." or "..", and are resolved as if the draft were the root. An
// added entry replaces what is at its path, except that a directory keeps its entries.
class Draft {
 public:
  struct Attributes {
    mode_t mode;  // Without the type.
    int64_t uid = 0;
    int64_t gid = 0;
    timespec modified{0, UTIME_NOW};
    std::map<std::string, std::string> extended;  // Of a file or directory.
  };

  using Adjust = std::function<void(Attributes&)>;

  // Without root, a layer's modes are widened so that its owner may read and write all of it. A
  // disk keeps its modes.
  enum class Kind { kLayer, kDisk };

  Draft(Fd root, Kind kind, uint64_t most_bytes);

  int root() const { return root_; }
  uint64_t bytes() const { return bytes_; }

  void AddDirectory(const std::string& path, const Attributes& attributes);
  void AddSymlink(const std::string& path, const std::string& target, const Attributes& attributes);
  void AddFifo(const std::string& path, const Attributes& attributes);
  void AddHardLink(const std::string& path, const std::string& target);

  // Write to the result, and then close it. What is never written is a hole.
  Fd BeginFile(const std::string& path);
  void Write(int file, const std::string& path, std::string_view bytes, int64_t offset);
  void CloseFile(Fd file, const std::string& path, int64_t size, const Attributes& attributes);

  // Like BeginFile and Write, for a file that a disk already has. Bytes that are never patched
  // stay, and zeros become a hole.
  Fd BeginPatch(const std::string& path, int64_t size);
  void Patch(int file, const std::string& path, std::string_view bytes, int64_t offset);

  // Counts the file's size towards the limit. Call it before a change that makes the overlay copy
  // the file up.
  void CountCopyOf(const std::string& path);

  // Removes the path and everything below it. The path need not exist.
  void Remove(const std::string& path);

  // Completes the directories, and returns what the user should know.
  std::vector<std::string> Finish();

 private:
  struct Place {
    int directory;
    std::string name;
  };

  Place Locate(const std::string& path);
  Fd MakeDirectories(const std::string& path);
  template <typename Create>
  int Replace(const std::string& path, Create create);
  void SetAttributes(const std::string& path, const Attributes& attributes, mode_t type);
  void SetExtended(int file, const Attributes& attributes);
  uint32_t Fitted(int64_t id);
  mode_t ModeFor(const Attributes& attributes, mode_t type) const;
  void Count(uint64_t bytes);

  const Fd root_;
  const Kind kind_;
  const uint64_t most_bytes_;
  const bool has_one_id_;
  uint64_t bytes_ = 0;
  uint64_t unwritten_ = 0;
  // The last directory is cached, since an archive lists a directory's files together.
  std::string last_path_;
  Fd last_directory_;
  std::vector<std::pair<std::string, Attributes>> directories_;
  bool lost_attribute_ = false;
  bool met_large_id_ = false;
};

}  // namespace splox::images
