#include "supervisor/cli/bench/report.h"

#include <sys/utsname.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "supervisor/cli/json_line.h"

namespace splox::cli::bench {
namespace {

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

Json Describe(const Results& results) {
  Json times = Json::array();
  for (const Timing& timing : results.timings) {
    Json row = {{"id", timing.row->id},
                {"label", timing.row->label},
                {"peer", OrNull(timing.row->peer)},
                {"error", OrNull(timing.error)}};
    for (const Pace pace : kPaces) row[kPaceKeys[pace]] = DescribePace(results, timing, pace);
    times.push_back(row);
  }
  Json memory = Json::array();
  for (const auto& [row, bytes, error] : results.footprints) {
    const bool met = std::cmp_less_equal(bytes, row->target_bytes);
    memory.push_back({{"id", row->id},
                      {"label", row->label},
                      {"error", OrNull(error)},
                      {"bytes_each", error.empty() ? Json(bytes) : Json()},
                      {"target_bytes", row->target_bytes},
                      {"met", error.empty() ? Json(met) : Json()}});
  }
  utsname system{};
  uname(&system);
  return {{"version", SPLOX_VERSION},
          {"kernel", system.release},
          {"cpus", std::thread::hardware_concurrency()},
          {"rounds", results.rounds},
          {"quiet_ms", kQuietMs},
          {"sandboxes", results.sandboxes},
          {"times", times},
          {"memory", memory}};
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
  return "not measured: " + OneLine(Lines(row["error"].get_ref<const std::string&>()).front(), 200);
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
  return Table(rows);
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
  return Table(rows);
}

}  // namespace

double Percentile(std::vector<double> samples, int percent) {
  const auto nth = samples.begin() + (samples.size() * percent + 99) / 100 - 1;
  std::ranges::nth_element(samples, nth);
  return *nth;
}

std::string Report(const Results& results, bool json) {
  const Json all = Describe(results);
  if (json) return JsonLine(all);
  std::string text = "splox-node " SPLOX_VERSION " on Linux " + std::string(all["kernel"]) + ", " +
                     Counted(all["cpus"], "CPU") + "\n";
  if (!results.timings.empty()) {
    const std::string rounds = ", " + Counted(results.rounds, "round") + "\n";
    text += "\nBack to back" + rounds + TimesTable(all["times"], kBackToBack);
    text += "\nAfter " + std::to_string(kQuietMs) + " ms of quiet" + rounds +
            TimesTable(all["times"], kAfterQuiet);
  }
  if (!results.footprints.empty()) {
    text += "\nAn idle sandbox among " + std::to_string(results.sandboxes) +
            ", kernel memory included\n" + MemoryTable(all["memory"]);
  }
  return text;
}

}  // namespace splox::cli::bench
