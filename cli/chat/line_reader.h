// Reads lines from standard input without blocking the event loop.
#pragma once

#include <optional>
#include <string>

#include "cli/node/connection.h"

namespace splox::cli {

// The lines come without a byte order mark and without their line ends.
class LineReader {
 public:
  explicit LineReader(Connection& connection) : connection_(connection) {}

  // Resolves to nullopt at the end of the input.
  kj::Promise<std::optional<std::string>> Read();

 private:
  std::optional<std::string> Take(size_t length);

  Connection& connection_;
  std::string unread_;
};

}  // namespace splox::cli
