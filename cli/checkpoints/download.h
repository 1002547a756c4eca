// Saves an archive that the node sends.
#pragma once

#include <functional>
#include <string>

#include "cli/node/connection.h"
#include "cli/streams/progress_bar.h"

namespace splox::cli {

// Shows how far `file` has been read or written. Never resolves.
kj::Promise<void> ShowPosition(Connection& connection, ProgressBar& bar, const char* step, int file,
                               uint64_t total);

// Throws if `path` is "-" and standard output is a terminal.
void RefuseTerminalForArchive(const std::string& path);

struct ArchiveRequest {
  std::string path;          // A file, a directory, or "-" for standard output.
  std::string default_name;  // The file's name if `path` is a directory.
  const char* step;          // For the progress bar.
  bool shows_progress;
  std::function<kj::Promise<void>(rpc::ByteSink::Client)> ask;
};

struct SavedArchive {
  int status = 0;    // Our exit status. It is not 0 if a signal interrupted the transfer.
  std::string path;  // Empty unless a file was made.
  uint64_t bytes = 0;
};

// A saved file has mode 600, and gets its name only once it is complete and flushed to disk.
SavedArchive SaveArchive(Connection& connection, const ArchiveRequest& request);

}  // namespace splox::cli
