// Holds what a run's model is still to be told besides the results of its own calls: the results of
// commands that outlasted their calls, and pictures from tools that code has called.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "base/event_loop.h"

namespace splox {

// The result of a tool whose call returned while the work went on.
struct LateResult {
  std::string operation;  // The id that the call returned.
  std::string tool;
  std::string arguments;  // JSON.
  std::string result;     // JSON. It is empty until the work has ended.
};

class Inbox {
 public:
  // Use it only in an agent's run. `result` gives the tool's result as JSON, or empty text if the
  // model need not be told after all. The promise is dropped when the run ends.
  void Expect(std::string operation, kj::Promise<std::string> result,
              std::string tool = "compute_exec", std::string arguments = "{}");

  bool has_results() const;
  std::vector<LateResult> TakeResults();

  // The operations that a run should wait for before it ends.
  std::vector<std::string> Awaited() const;

  // Resolves once there is a result to take, or nothing is awaited.
  kj::Promise<void> WhenChanged();

  // The run no longer waits for these operations. It still gets a result that comes in time.
  void StopWaiting();

  // Each picture is the JSON of one element of a result's "images". Only the newest are kept.
  void AddPictures(const std::vector<std::string_view>& pictures);
  std::vector<std::string> TakePictures();

  void Close();

 private:
  struct Entry {
    LateResult late;
    bool has_ended = false;
    bool is_awaited = true;
    kj::Promise<void> watching = nullptr;
  };

  std::list<Entry> entries_;
  kj::Own<kj::PromiseFulfiller<void>> changed_;
  std::vector<std::string> pictures_;
};

}  // namespace splox
