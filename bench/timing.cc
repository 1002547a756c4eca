#include "bench/timing.h"

#include "bench/rig.h"
#include "cli/failure.h"

namespace splox::bench {
namespace {

// A row that fails once has no result, and the others go on.
template <typename Result, typename Step>
void Attempt(Result& result, Step step) {
  if (!result.error.empty()) return;
  try {
    step();
  } catch (const std::exception&) {
    result = {.row = result.row, .error = cli::DescribeCurrentException()};
  }
}

void Visit(Rig& rig, Probe& probe, Timing& timing) {
  const auto ready = [&] {
    rig.Flush();
    if (timing.row->await_ready != nullptr) timing.row->await_ready(rig);
  };
  rig.Settle();
  ready();
  rig.Sleep(kQuietMs);
  timing.samples[kAfterQuiet].push_back(probe());
  for (int i = 0; i < timing.row->burst; ++i) {
    ready();
    timing.samples[kBackToBack].push_back(probe());
  }
}

}  // namespace

std::vector<Timing> MeasureTimes(Rig& rig, const std::vector<const TimedRow*>& rows,
                                 uint32_t rounds) {
  std::vector<Timing> timings(rows.size());
  std::vector<Probe> probes(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    timings[i].row = rows[i];
    Attempt(timings[i], [&] {
      probes[i] = rows[i]->prepare(rig);
      probes[i]();  // Untimed: it fills the page cache.
      rig.Flush();
    });
  }
  rig.LearnPoolSize();
  for (uint32_t round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < rows.size(); ++i) {
      Attempt(timings[i], [&] { Visit(rig, probes[i], timings[i]); });
    }
  }
  return timings;
}

Load MeasureLoad(Rig& rig, const LoadRow& row, LoadSize size) {
  Load load{.row = &row};
  Attempt(load, [&] {
    rig.Settle();
    load.finding = row.measure(rig, size);
  });
  return load;
}

}  // namespace splox::bench
