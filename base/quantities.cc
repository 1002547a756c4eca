#include "base/quantities.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "base/ascii.h"

namespace splox {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

constexpr Unit kSizeUnits[] = {{"", 1},        {"k", 0x1p10},  {"ki", 0x1p10},
                               {"m", 0x1p20},  {"mi", 0x1p20}, {"g", 0x1p30},
                               {"gi", 0x1p30}, {"t", 0x1p40},  {"ti", 0x1p40}};
constexpr Unit kTimeUnits[] = {{"", 1},   {"ms", 0.001}, {"s", 1},
                               {"m", 60}, {"h", 3600},   {"d", 86400}};
constexpr const char* kSizeNames[] = {"B", "KiB", "MiB", "GiB", "TiB"};

// So that a quantity fits the signed integers of the kernel and of SQLite.
constexpr double kLargest = 0x1p62;

std::optional<double> Parse(std::string_view text, std::span<const Unit> units) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  if (error != std::errc() || std::signbit(number)) return std::nullopt;
  std::string_view name(rest, end);
  if (name.starts_with(' ')) name.remove_prefix(1);
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (unit == units.end()) return std::nullopt;
  const double value = number * unit->factor;
  return value <= kLargest ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<uint64_t> ParseSize(std::string_view text) {
  std::string lowered = Lowercase(text);
  if (lowered.ends_with('b')) lowered.pop_back();
  const std::optional<double> bytes = Parse(lowered, kSizeUnits);
  if (!bytes) return std::nullopt;
  // Rounds up, because zero stands for "the default" and a small size must not become zero.
  return static_cast<uint64_t>(std::ceil(*bytes));
}

std::optional<double> ParseSeconds(std::string_view text) {
  return Parse(Lowercase(text), kTimeUnits);
}

std::string FormatSize(uint64_t bytes) {
  size_t unit = 0;
  double number = bytes;
  for (; std::round(number * 10) >= 10240 && unit + 1 < std::size(kSizeNames); ++unit) {
    number /= 1024;
  }
  const uint64_t tenths = std::llround(number * 10);
  const std::string fraction = tenths % 10 == 0 ? "" : "." + std::to_string(tenths % 10);
  return std::to_string(tenths / 10) + fraction + " " + kSizeNames[unit];
}

}  // namespace splox
