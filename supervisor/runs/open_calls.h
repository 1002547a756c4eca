// Matches the tool calls that the loop sends with the ids that the model gave them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox {

// The calls in a model's last reply that have no result yet. The loop sends a call without its id,
// so this class reads the ids from the message events that the loop stores.
class OpenCalls {
 public:
  void Note(std::string_view json);

  // The id of the next call of `tool`, which is now in progress. Empty if the model made none.
  std::string Begin(const std::string& tool);

  // The id of the call in progress. Empty unless there is exactly one.
  std::string Current() const;

 private:
  struct Call {
    std::string id;
    std::string tool;
    bool begun = false;
  };

  std::vector<Call> calls_;
};

}  // namespace splox
