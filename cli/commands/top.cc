#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/quantities.h"
#include "cli/commands/commands.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"
#include "cli/sandboxes/reports.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

struct TopRow {
  std::string name, state;
  double cpu_percent;
  uint64_t memory_bytes, memory_limit_bytes;
  uint32_t processes;
};

class TopSampler {
 public:
  explicit TopSampler(Connection& connection) : connection_(connection) { Sample(); }

  // The busiest first, with their processor time since the last sample.
  std::vector<TopRow> Sample() {
    auto request = connection_.node().listSandboxesRequest();
    request.setWithUsage(true);
    const auto listed = connection_.Wait(request.send());
    const Clock::time_point then = std::exchange(sampled_at_, Clock::now());
    const std::chrono::duration<double, std::micro> passed = sampled_at_ - then;
    std::map<std::string, uint64_t> earlier = std::exchange(cpu_by_id_, {});
    std::vector<TopRow> rows;
    for (const auto info : listed.getSandboxes()) {
      const auto usage = info.getUsage();
      const uint64_t cpu = cpu_by_id_[info.getId()] = usage.getCpuMicroseconds();
      const uint64_t before = earlier[info.getId()];
      const auto used = static_cast<double>(cpu >= before ? cpu - before : cpu);
      rows.push_back({info.getName(), StateName(info),
                      std::round(used / passed.count() * 1000) / 10, usage.getMemoryBytes(),
                      info.getSpec().getMemoryBytes(), usage.getProcesses()});
    }
    std::ranges::stable_sort(rows, std::greater(), [](const TopRow& row) {
      return std::pair(row.cpu_percent, row.memory_bytes);
    });
    return rows;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Connection& connection_;
  Clock::time_point sampled_at_;
  std::map<std::string, uint64_t> cpu_by_id_;
};

std::string TopAsJson(const std::vector<TopRow>& rows) {
  Json all = Json::array();
  for (const TopRow& row : rows) {
    all.push_back({{"name", row.name},
                   {"state", row.state},
                   {"cpu_percent", row.cpu_percent},
                   {"memory_bytes", row.memory_bytes},
                   {"memory_limit_bytes", row.memory_limit_bytes},
                   {"processes", row.processes}});
  }
  return JsonLine(all);
}

std::string TopAsText(rpc::NodeStatus::Reader status, const std::vector<TopRow>& rows) {
  std::vector<std::vector<std::string>> cells{
      {"NAME", "STATE", "CPU", "MEMORY", "LIMIT", "PROCESSES"}};
  for (const TopRow& row : rows) {
    cells.push_back({row.name, row.state, kj::str(row.cpu_percent, "%").cStr(),
                     FormatSize(row.memory_bytes), FormatSize(row.memory_limit_bytes),
                     std::to_string(row.processes)});
  }
  const auto summary =
      kj::str(status.getName(), ": ", status.getRunning(), " of ", status.getSandboxes(),
              " sandboxes running, ", Counted(status.getRuns(), "run"), ", ",
              FormatSize(status.getCapacity().getFreeBytes()), " free");
  return OneLine(summary.cStr()) + "\n\n" + Table(cells);
}

// Returns the part of `text` that fits the terminal, drawn over the previous screen.
std::string AsScreen(const std::string& text) {
  winsize size{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
  std::vector<std::string_view> lines = Lines(text);
  if (size.ws_row > 1) lines.resize(std::min<size_t>(lines.size(), size.ws_row - 1));
  std::string screen = "\x1b[H";
  for (const std::string_view line : lines) {
    screen += OneLine(line, size.ws_col > 0 ? size.ws_col : SIZE_MAX) + "\x1b[K\n";
  }
  return screen + "\x1b[J";
}

int Top(const Arguments& arguments) {
  const double seconds = arguments.Has("--interval") ? arguments.Seconds("--interval") : 1;
  const bool is_live = !arguments.json() && !arguments.Has("--once") && isatty(STDOUT_FILENO) == 1;
  Connection& connection = Connection::Reach(arguments);
  TopSampler sampler(connection);
  for (;;) {
    connection.Wait(connection.timer().afterDelay(
        static_cast<int64_t>(std::max(seconds, 0.1) * 1000) * kj::MILLISECONDS));
    const std::vector<TopRow> rows = sampler.Sample();
    const auto status = connection.Wait(connection.node().statusRequest().send());
    const std::string text =
        arguments.json() ? TopAsJson(rows) : TopAsText(status.getStatus(), rows);
    Print(is_live ? AsScreen(text) : text);
    if (!is_live) return 0;
  }
}

constexpr Option kTopOptions[] = {{"--interval", "TIME", "Between two samples (default: 1s)"},
                                  {"--once", "", "Print one table, as it does to a pipe"}};

}  // namespace

constexpr Command kTop{
    .name = "top",
    .usage = "[--interval TIME] [--once]",
    .summary = "Watch the sandboxes' use of processors and memory, the busiest first",
    .details = "100% is one processor. Ctrl-C ends it.",
    .example = "splox-node top",
    .groups = {{"Options", kTopOptions}},
    .run = Top,
};

}  // namespace splox::cli
