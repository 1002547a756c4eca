#include "guest/init/output_feed.h"

#include <algorithm>
#include <utility>

#include "jail/protocol/framing.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/output_pace.h"

namespace splox::jail {

static_assert(kMostReportedBytes <= kKeptOutputBytes / 2, "a capture's tail must fill a report");

int OutputFeed::Advance() {
  if (!HasNews()) return -1;
  const Clock::time_point now = Clock::now();
  // New output always waits for one gap, so a command that prints only as it ends reports nothing.
  if (!due_) due_ = std::max(now + kOutputGap, began_ + kFirstOutputDelay);
  if (now < *due_)
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(*due_ - now).count());
  due_.reset();
  Report();
  return -1;
}

void OutputFeed::Finish() {
  if (reported_[0] + reported_[1] > 0 && HasNews()) Report();
}

bool OutputFeed::HasNews() const {
  return captures_[0]->total() > reported_[0] || captures_[1]->total() > reported_[1];
}

void OutputFeed::Report() {
  OutputReport report;
  OutputReport::Piece* const pieces[] = {report.mutable_out(), report.mutable_err()};
  for (size_t i = 0; i < std::size(pieces); ++i) {
    const uint64_t total = captures_[i]->total();
    const uint64_t fresh = total - std::exchange(reported_[i], total);
    pieces[i]->set_text(captures_[i]->Latest(std::min<uint64_t>(fresh, kMostReportedBytes)));
    pieces[i]->set_follows_gap(fresh > kMostReportedBytes);
  }
  send_(std::move(report));
}

void SendOutput(int supervisor, OutputReport report) {
  WorkerReply reply;
  *reply.mutable_output() = std::move(report);
  SendFrame(supervisor, reply);
}

}  // namespace splox::jail
