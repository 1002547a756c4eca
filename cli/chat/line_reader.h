#pragma once

#include <optional>
#include <string>

#include "cli/node/connection.h"

namespace splox::cli {

// Lines of standard input, without a BOM or their line ends. It leaves the event loop free.
class LineReader {
 public:
  explicit LineReader(Connection& connection) : connection_(connection) {}

  // Nothing at the end of the input.
  kj::Promise<std::optional<std::string>> Read();

 private:
  std::optional<std::string> Take(size_t length);

  Connection& connection_;
  std::string unread_;
};

}  // namespace splox::cli
