#include "cli/chat/line_reader.h"

#include <unistd.h>

#include "base/quantities.h"
#include "base/text.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

constexpr size_t kLongestLine = 8 << 20;

}  // namespace

kj::Promise<std::optional<std::string>> LineReader::Read() {
  if (const size_t end = unread_.find('\n'); end != std::string::npos) return Take(end);
  if (unread_.size() > kLongestLine) {
    throw std::runtime_error("a line of standard input is longer than " + FormatSize(kLongestLine) +
                             ". Give the sandbox large data as a file, with --mount or exec -i.");
  }
  return connection_.OnReadable(STDIN_FILENO)
      .then([this]() -> kj::Promise<std::optional<std::string>> {
        char buffer[1 << 16];
        const ssize_t count = ReadSome(STDIN_FILENO, buffer);
        if (count < 0) ThrowInputError(-count);
        if (count == 0) return unread_.empty() ? std::nullopt : Take(unread_.size());
        unread_.append(buffer, count);
        return Read();
      });
}

std::optional<std::string> LineReader::Take(size_t length) {
  std::string line(WithoutBom(unread_.substr(0, length)));
  unread_.erase(0, length + 1);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace splox::cli
