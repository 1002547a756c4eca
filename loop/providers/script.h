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

  // Throws when none is left.
  Message Next();

 private:
  std::string path_;
  std::vector<Message> replies_;
  size_t used_ = 0;
};

}  // namespace splox::loop
