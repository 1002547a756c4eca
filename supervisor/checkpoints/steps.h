// The checkpoints of an agent's run. Step N is the model's Nth reply and its calls, and step 0 the
// user's message.
#pragma once

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Returns once the checkpoints that were asked for so far are made.
kj::Promise<void> AwaitSteps(Sandbox& sandbox);

class Steps {
 public:
  Steps(Store& store, const RunRecord& run);

  uint64_t last() const { return steps_.empty() ? 0 : steps_.size() - 1; }
  uint64_t EventsThroughLast() const { return steps_.empty() ? 1 : steps_.back().events; }

  // For a step that does not exist, the methods below fail and list the steps that do.

  // Returns how many events the run had when the step ended.
  uint64_t EventsThrough(uint64_t step) const;
  std::string DiskAfter(uint64_t step) const;

  // Returns the disks before and after a step. Step -1 stands for the whole run so far.
  std::pair<std::string, std::string> DisksAround(int64_t step) const;

 private:
  struct Step {
    uint64_t events;
    bool has_calls;
    StepRecord disks;
  };

  static std::vector<Step> Read(Store& store, const std::string& run);
  const Step& At(uint64_t step) const;
  const std::string& Required(const std::string& disk, uint64_t step) const;

  const std::string run_;
  const bool is_running_;
  bool has_saved_ = false;
  std::vector<Step> steps_;
};

}  // namespace splox
