// Describes files as the lines of JSON that Sandbox.useFile returns.
#pragma once

#include <map>

#include "guest/tools/call.h"

namespace splox::jail {

// The prefix of the extended attributes that hold a file's metadata.
inline constexpr std::string_view kMetadataPrefix = "user.e2b.";

// Throws std::system_error, which reaches the caller as a refusal.
[[noreturn]] void RefuseWithErrno(const std::string& path);

// Writes one line of JSON for each path.
class EntryWriter {
 public:
  EntryWriter(Call& call, int output) : call_(call), output_(output) {}

  // Null if there is no such path, with errno set.
  Result TryDescribe(const std::string& path);
  Result Describe(const std::string& path);

  void WriteLine(const Result& line);
  void Write(std::string_view bytes);
  bool has_written() const { return has_written_; }

 private:
  const std::string& NameOf(const char* file, uint32_t id);

  Call& call_;
  const int output_;
  bool has_written_ = false;
  std::map<std::pair<std::string, uint32_t>, std::string> names_;
};

// Reports changes until the caller leaves, or the directory is removed.
void WatchDirectory(Call& call, EntryWriter& writer, const std::string& path, bool recursive);

}  // namespace splox::jail
