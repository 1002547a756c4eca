// Holds the messages that were sent to a run in progress, until its loop collects them. Each is a
// stored `message.sent` event, so this class only spares the loop from reading the store.
#pragma once

#include <string>
#include <vector>

#include "base/event_loop.h"

namespace splox {

class SentMessages {
 public:
  // Fails if a message of that size would be too many, or too much, to hold.
  void RequireRoom(size_t bytes) const;

  // Runs `work` once the work of all earlier calls has ended, which keeps messages in order
  // although the files of one take time to write.
  kj::Promise<void> InTurn(kj::Function<kj::Promise<void>()> work);

  void Add(std::string event);

  // Adds older events, from the store, before the others. Those that are held already are skipped.
  void Restore(std::vector<std::string> events);

  bool empty() const { return events_.empty(); }
  std::vector<std::string> Take();

  // Resolves once there is a message to take.
  kj::Promise<void> WhenAny();

  // The queue is *sealed* from the loop's last look at it until the run ends, or begins another
  // round after all. A sender waits meanwhile, so that no message slips in behind that look.
  void Seal() { is_sealed_ = true; }
  void Unseal();
  bool is_sealed() const { return is_sealed_; }
  kj::Promise<void> WhenUnsealed();

 private:
  std::vector<std::string> events_;
  kj::Own<kj::PromiseFulfiller<void>> arrived_;
  std::vector<kj::Own<kj::PromiseFulfiller<void>>> senders_;
  kj::Promise<void> last_turn_ = kj::READY_NOW;
  bool is_sealed_ = false;
};

}  // namespace splox
