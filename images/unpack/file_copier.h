// Copies single files, links and directories of a tree into a draft.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <functional>
#include <map>

#include "images/unpack/draft.h"

namespace splox::images {

// Does not follow a link. `path` is only for an error's message.
struct statx ExamineEntry(int directory, const std::string& name, const std::string& path);

class FileCopier {
 public:
  FileCopier(Draft& draft, std::atomic<uint64_t>& progress, Draft::Adjust adjust = nullptr)
      : draft_(draft), progress_(progress), adjust_(std::move(adjust)) {}

  // Copies the entry `name` of the directory `from` to `path`. For a directory, it copies none of
  // the entries, and returns it open. Otherwise the result is empty.
  Fd Copy(int from, const std::string& name, const std::string& path, const struct statx& status);

 private:
  std::string FirstNameOf(const struct statx& status, const std::string& path);
  void CopyFile(int from, const std::string& path, off_t size, const Draft::Attributes& attributes);

  Draft& draft_;
  std::atomic<uint64_t>& progress_;
  const Draft::Adjust adjust_;
  std::map<std::pair<uint32_t, uint64_t>, std::string> linked_;
  std::string buffer_ = std::string(256 << 10, '\0');
};

}  // namespace splox::images
