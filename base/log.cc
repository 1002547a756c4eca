#include "base/log.h"

#include <cstdio>
#include <string>

namespace splox::log {
namespace {
Sink current_sink = nullptr;
}

void SetSink(Sink sink) { current_sink = sink; }

void Write(Level level, kj::StringPtr message) {
  if (current_sink == nullptr) return;
  std::string line;
  unsigned char previous = 0;
  for (const unsigned char byte : message) {
    const bool c1_control = previous == 0xc2 && byte >= 0x80 && byte < 0xa0;
    if (c1_control) line.pop_back();
    if (byte < 0x20 || byte == 0x7f || c1_control) {
      char escaped[5];
      snprintf(escaped, sizeof escaped, "\\x%02x", byte);
      line += byte == '\n' ? "\\n" : escaped;
    } else {
      line += static_cast<char>(byte);
    }
    previous = byte;
  }
  current_sink(level, line);
}

}  // namespace splox::log
