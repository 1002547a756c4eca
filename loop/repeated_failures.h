// Notices when a model repeats a call that fails, so that the result can say so.
#pragma once

#include <map>
#include <string>

#include "loop/message.h"

namespace splox::loop {

class RepeatedFailures {
 public:
  // Adds a "note" to what the result shows if the run's last call of that tool with those arguments
  // failed in the same way. A command's exit status other than zero counts as a failure.
  void Note(const Call& call, ToolResult& result);

 private:
  struct Failure {
    size_t outcome = 0;  // A hash.
    unsigned count = 0;
  };

  std::map<size_t, Failure> by_call_;  // The key is a hash of the tool and its arguments.
};

}  // namespace splox::loop
