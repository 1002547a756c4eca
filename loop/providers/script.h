// A script stands in for a model: its replies are read from a file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loop/message.h"

namespace splox::loop {

class Script {
 public:
  // The text is a list of replies, or an object with such a list under each agent's name.
  // Checks every reply now, so that a bad one is found before any call has run.
  Script(std::string_view text, std::string path, const std::string& agent);

  // `number` counts from 1. Throws if the script has fewer replies.
  Message Reply(size_t number) const;

 private:
  std::string path_;
  std::vector<Message> replies_;
};

}  // namespace splox::loop
