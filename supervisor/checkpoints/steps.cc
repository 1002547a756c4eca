#include "supervisor/checkpoints/steps.h"

#include "base/log.h"
#include "rpc/run_event.h"

namespace splox {
namespace {

Task<void> DoNothing() { co_return; }

// Such as "0, 7 to 12".
std::string Ranges(const std::vector<bool>& has) {
  std::string text;
  for (size_t i = 0; i < has.size(); ++i) {
    const bool begins = i == 0 || !has[i - 1], ends = i + 1 == has.size() || !has[i + 1];
    if (!has[i] || (!begins && !ends)) continue;
    text.append(text.empty() ? "" : begins ? ", " : " to ").append(std::to_string(i));
  }
  return text;
}

}  // namespace

kj::Promise<void> AwaitSteps(Sandbox& sandbox) { return sandbox.disk().Use(DoNothing); }

Steps::Steps(Store& store, const RunRecord& run)
    : run_(run.id), is_running_(run.status == "running"), steps_(Read(store, run.id)) {
  if (!run.parent.empty()) {
    Fail(run.id + " is a sub-agent's run, and so part of one step of " + run.parent + ".");
  }
  const std::vector<StepRecord> noted = store.checkpoints().Steps(run.id);
  has_saved_ = !noted.empty();
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (i < noted.size()) steps_[i].disks = noted[i];
    if (i == 0 || steps_[i].has_calls || !steps_[i].disks.ended_with.empty()) continue;
    steps_[i].disks = {steps_[i - 1].disks.went_on_from, steps_[i - 1].disks.went_on_from};
  }
}

std::vector<Steps::Step> Steps::Read(Store& store, const std::string& run) {
  std::vector<Step> steps;
  for (const std::string& message : store.RunMessages(run)) {
    if (steps.empty() || rpc::EventView(message).role() == rpc::MessageRole::kAssistant) {
      steps.push_back({.has_calls = !ElementTexts(rpc::EventView(message).calls_json()).empty()});
    }
    steps.back().events = rpc::EventView(message).seq() + 1;
  }
  return steps;
}

const Steps::Step& Steps::At(uint64_t step) const {
  if (steps_.empty()) Fail(run_ + " has no steps: it did not get as far as its message.");
  if (step < steps_.size()) return steps_[step];
  Fail(run_ + " has no step " + std::to_string(step) + ". Its last is " +
       std::to_string(steps_.size() - 1) + ", and 0 is before its first call.");
}

const std::string& Steps::Required(const std::string& disk, uint64_t step) const {
  if (!disk.empty()) return disk;
  std::vector<bool> has;
  has.reserve(steps_.size());
  for (const Step& each : steps_) has.push_back(!each.disks.ended_with.empty());
  const std::string others = Ranges(has);
  const std::string subject =
      step == 0 ? "the start of " + run_ : "step " + std::to_string(step) + " of " + run_;
  if (!has_saved_) Fail(run_ + " has no checkpoints: it made none, or was imported without them.");
  if (is_running_ && step == last()) Fail(subject + " has no checkpoint yet: it is not over.");
  Fail(subject +
       " has no checkpoint: it was removed, by hand or as [checkpoints] keep and space ask, or "
       "could not be made. " +
       (others.empty() ? "Nor has any other step." : "These steps have one: " + others + "."));
}

uint64_t Steps::EventsThrough(uint64_t step) const { return At(step).events; }

std::string Steps::DiskAfter(uint64_t step) const {
  return Required(At(step).disks.ended_with, step);
}

std::pair<std::string, std::string> Steps::DisksAround(int64_t step) const {
  if (step == 0) Fail("step 0 is before the first call, and changed nothing. Steps count from 1.");
  if (step > 0) {
    const std::string after = DiskAfter(step);
    return {Required(At(step - 1).disks.went_on_from, step - 1), after};
  }
  const std::string before = DiskAfter(0);
  size_t last = steps_.size() - 1;
  while (is_running_ && steps_[last].disks.ended_with.empty()) --last;
  return {before, DiskAfter(last)};
}

}  // namespace splox
