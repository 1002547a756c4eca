// A model's replies, read from a file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loop/message.h"

namespace splox::loop {

class Script {
 public:
  // Checks every reply now, so that a bad one is found before any call has run.
  Script(std::string_view text, std::string path);

  // Counting from 1. Throws past the last.
  Message Reply(size_t number) const;

 private:
  std::string path_;
  std::vector<Message> replies_;
};

}  // namespace splox::loop
