#include "bench/report.h"

#include <sys/utsname.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/quantities.h"
#include "cli/json_line.h"

namespace splox::bench {
namespace {

using exact::Json;

constexpr const char* kPaceKeys[] = {"back_to_back", "after_quiet"};
constexpr double kMebibyte = 1 << 20;

Json DescribePace(const Results& results, const Timing& timing, Pace pace) {
  const std::vector<double>& samples = timing.samples[pace];
  if (samples.empty()) return nullptr;
  const double p50 = Percentile(samples, 50);
  const double target = timing.row->targets[pace];
  Json figures = {{"samples", samples.size()},
                  {"p50_ms", p50},
                  {"p99_ms", Percentile(samples, 99)},
                  {"ratio", nullptr},
                  {"target", target > 0 ? Json(target) : Json()},
                  {"met", nullptr}};
  for (const Timing& peer : results.timings) {
    if (peer.row->id != timing.row->peer || peer.samples[pace].empty()) continue;
    const double ratio = p50 / Percentile(peer.samples[pace], 50);
    figures["ratio"] = ratio;
    if (target > 0) figures["met"] = ratio <= target;
  }
  return figures;
}

Json DescribeWorkload(const Workload& workload) {
  const bool measured = workload.error.empty();
  const auto figure = [measured](const auto& value) { return measured ? Json(value) : Json(); };
  const double inside = measured ? Percentile(workload.inside_ms, 50) : 0;
  const double outside = measured ? Percentile(workload.outside_ms, 50) : 1;
  return {{"id", workload.row->id},
          {"label", workload.row->label},
          {"error", cli::OrNull(workload.error)},
          {"samples", workload.inside_ms.size()},
          {"inside_ms", figure(inside)},
          {"outside_ms", figure(outside)},
          {"ratio", figure(inside / outside)},
          {"target", workload.row->target},
          {"met", figure(inside / outside <= workload.row->target)},
          {"cli_peak_bytes", figure(workload.cli_peak_bytes)},
          {"supervisor_peak_bytes", figure(workload.supervisor_peak_bytes)}};
}

Json Describe(const Results& results) {
  Json times = Json::array();
  for (const Timing& timing : results.timings) {
    Json row = {{"id", timing.row->id},
                {"label", timing.row->label},
                {"peer", cli::OrNull(timing.row->peer)},
                {"error", cli::OrNull(timing.error)}};
    for (const Pace pace : kPaces) row[kPaceKeys[pace]] = DescribePace(results, timing, pace);
    times.push_back(row);
  }
  Json loads = Json::array();
  for (const auto& [row, finding, error] : results.loads) {
    Json described = {{"id", row->id},
                      {"label", row->label},
                      {"error", cli::OrNull(error)},
                      {"summary", cli::OrNull(finding.sentence)},
                      {"met", error.empty() ? Json(finding.met) : Json()}};
    for (const auto& [key, figure] : finding.figures) described[std::string(key)] = figure;
    loads.push_back(described);
  }
  Json memory = Json::array();
  for (const auto& [row, bytes, error] : results.footprints) {
    const bool met = std::cmp_less_equal(bytes, row->target_bytes);
    memory.push_back({{"id", row->id},
                      {"label", row->label},
                      {"error", cli::OrNull(error)},
                      {"bytes_each", error.empty() ? Json(bytes) : Json()},
                      {"target_bytes", row->target_bytes},
                      {"met", error.empty() ? Json(met) : Json()}});
  }
  Json workloads = Json::array();
  for (const Workload& each : results.workloads) workloads.push_back(DescribeWorkload(each));
  utsname system{};
  uname(&system);
  return {{"version", SPLOX_VERSION},
          {"kernel", system.release},
          {"cpus", std::thread::hardware_concurrency()},
          {"rounds", results.rounds},
          {"quiet_ms", kQuietMs},
          {"sandboxes", results.sandboxes},
          {"times", times},
          {"loads", loads},
          {"memory", memory},
          {"stream_bytes", results.stream_bytes},
          {"workloads", workloads}};
}

std::string Formatted(const char* format, double number) {
  char text[48];
  snprintf(text, sizeof text, format, number);
  return text;
}

std::string Cell(const char* format, const Json& number) {
  return number.is_null() ? "" : Formatted(format, number);
}

std::string Verdict(const Json& met) {
  if (met.is_null()) return "";
  return met == true ? "met" : "MISSED";
}

std::string NotMeasured(const Json& row) {
  return "not measured: " +
         cli::OneLine(cli::Lines(row["error"].get_ref<const std::string&>()).front(), 200);
}

std::string TimesTable(const Json& times, Pace pace) {
  std::vector<std::vector<std::string>> rows = {
      {"ROW", "WHAT", "  P50 MS", "  P99 MS", "RATIO", "TARGET", ""}};
  for (const Json& row : times) {
    const Json& figures = row[kPaceKeys[pace]];
    if (figures.is_null()) {
      rows.push_back({row["id"], row["label"], NotMeasured(row)});
      continue;
    }
    const std::string ratio = figures["ratio"].is_null()
                                  ? ""
                                  : Cell("%.2f× ", figures["ratio"]) + std::string(row["peer"]);
    rows.push_back({row["id"], row["label"], Cell("%8.3f", figures["p50_ms"]),
                    Cell("%8.3f", figures["p99_ms"]), ratio, Cell("≤ %g×", figures["target"]),
                    Verdict(figures["met"])});
  }
  return cli::Table(rows);
}

std::string LoadsTable(const Json& loads) {
  std::vector<std::vector<std::string>> rows = {{"ROW", "WHAT", "FOUND", ""}};
  for (const Json& row : loads) {
    const std::string found =
        row["error"].is_null() ? std::string(row["summary"]) : NotMeasured(row);
    rows.push_back({row["id"], row["label"], found, Verdict(row["met"])});
  }
  return cli::Table(rows);
}

std::string MemoryTable(const Json& memory) {
  std::vector<std::vector<std::string>> rows = {{"ROW", "WHAT", "MIB EACH", "TARGET", ""}};
  for (const Json& row : memory) {
    if (row["bytes_each"].is_null()) {
      rows.push_back({row["id"], row["label"], NotMeasured(row)});
      continue;
    }
    rows.push_back(
        {row["id"], row["label"], Formatted("%8.2f", row["bytes_each"].get<double>() / kMebibyte),
         Formatted("≤ %g", row["target_bytes"].get<double>() / kMebibyte), Verdict(row["met"])});
  }
  return cli::Table(rows);
}

std::string WorkloadTable(const Json& workloads) {
  std::vector<std::vector<std::string>> rows = {{"ROW", "WHAT", "INSIDE MS", "OUTSIDE MS", "RATIO",
                                                 "TARGET", "", "CLI MIB", "SUPERVISOR MIB"}};
  const auto mebibytes = [](double bytes) { return Formatted("%.1f", bytes / kMebibyte); };
  for (const Json& row : workloads) {
    if (row["ratio"].is_null()) {
      rows.push_back({row["id"], row["label"], NotMeasured(row)});
      continue;
    }
    rows.push_back({row["id"], row["label"], Cell("%9.0f", row["inside_ms"]),
                    Cell("%10.0f", row["outside_ms"]), Cell("%.2f×", row["ratio"]),
                    Cell("≤ %g×", row["target"]), Verdict(row["met"]),
                    mebibytes(row["cli_peak_bytes"]), mebibytes(row["supervisor_peak_bytes"])});
  }
  return cli::Table(rows);
}

}  // namespace

double Percentile(std::vector<double> samples, int percent) {
  const auto nth = samples.begin() + (samples.size() * percent + 99) / 100 - 1;
  std::ranges::nth_element(samples, nth);
  return *nth;
}

std::string Report(const Results& results, bool json) {
  const Json all = Describe(results);
  if (json) return cli::JsonLine(all);
  std::string text = "splox-node " SPLOX_VERSION " on Linux " + std::string(all["kernel"]) + ", " +
                     cli::Counted(all["cpus"], "CPU") + "\n";
  if (!results.timings.empty()) {
    const std::string rounds = ", " + cli::Counted(results.rounds, "round") + "\n";
    text += "\nBack to back" + rounds + TimesTable(all["times"], kBackToBack);
    text += "\nAfter " + std::to_string(kQuietMs) + " ms of quiet" + rounds +
            TimesTable(all["times"], kAfterQuiet);
  }
  if (!results.workloads.empty()) {
    text += "\nMedian times and peak memory, with streams and files of " +
            FormatSize(results.stream_bytes) + "\n" + WorkloadTable(all["workloads"]);
  }
  if (!results.loads.empty()) text += "\nWhole runs\n" + LoadsTable(all["loads"]);
  if (!results.footprints.empty()) {
    text += "\nAn idle sandbox among " + std::to_string(results.sandboxes) +
            ", kernel memory included\n" + MemoryTable(all["memory"]);
  }
  return text;
}

}  // namespace splox::bench
