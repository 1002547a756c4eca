// The log facade. It keeps spdlog's headers out of every other file.
#pragma once

#include <kj/string.h>

#include <string_view>

namespace splox::log {

enum class Level { kInfo, kWarning, kError };

// Sends the log to standard error through spdlog. Until it is called, nothing is logged.
void Start(std::string_view program);

using Sink = void (*)(Level, std::string_view);
void SetSink(Sink sink);

// Control characters are escaped, so text from a sandbox cannot forge a line.
void Write(Level level, kj::StringPtr message);

template <typename... Parts>
void Info(const Parts&... parts) {
  Write(Level::kInfo, kj::str(parts...));
}

template <typename... Parts>
void Warning(const Parts&... parts) {
  Write(Level::kWarning, kj::str(parts...));
}

template <typename... Parts>
void Error(const Parts&... parts) {
  Write(Level::kError, kj::str(parts...));
}

}  // namespace splox::log
