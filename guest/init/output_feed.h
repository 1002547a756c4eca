// Reports the output of a running command, at the pace that jail/protocol/output_pace.h sets.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "guest/init/capture.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// Reads from the captures that the command's result is made of, so output that is never reported is
// not copied either.
class OutputFeed {
 public:
  using Send = std::function<void(OutputReport)>;

  OutputFeed(const Capture& out, const Capture& err, Send send)
      : captures_{&out, &err}, send_(std::move(send)) {}

  // Sends a report if one is due. Call it before each poll. Returns the longest that the poll may
  // wait in milliseconds, or -1 if it may wait for ever.
  int Advance();

  // Sends the rest of the output, unless nothing was reported before.
  void Finish();

 private:
  using Clock = std::chrono::steady_clock;

  bool HasNews() const;
  void Report();

  const Capture* captures_[2];
  Send send_;
  uint64_t reported_[2] = {};
  Clock::time_point began_ = Clock::now();
  std::optional<Clock::time_point> due_;
};

// Sends a worker's reply that holds `report`.
void SendOutput(int supervisor, OutputReport report);

}  // namespace splox::jail
