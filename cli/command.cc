#include "cli/command.h"

#include <cmath>
#include <optional>

#include "base/parse_number.h"
#include "base/quantities.h"
#include "cli/failure.h"

namespace splox::cli {
namespace {

template <typename T>
std::optional<T> AboveZero(std::optional<T> value) {
  return value && *value > 0 && std::isfinite(*value) ? value : std::nullopt;
}

template <typename T>
std::optional<T> ParsePositive(std::string_view text) {
  const std::optional<T> value = ParseNumber<T>(text);
  return value ? AboveZero<T>(*value) : std::nullopt;
}

std::optional<uint64_t> ParsePositiveSize(std::string_view text) {
  return AboveZero(ParseSize(text));
}

template <typename T>
T Read(const Arguments& arguments, std::string_view key,
       std::optional<T> (*parse)(std::string_view), std::string_view expected) {
  if (!arguments.Has(key)) return 0;
  const std::string text = arguments.Text(key);
  const std::optional<T> value = parse(text);
  if (!value) throw BadValue(key, text, expected);
  return *value;
}

}  // namespace

void Arguments::Set(std::string_view key, std::vector<std::string> values) {
  if (values.empty()) {
    values_.erase(std::string(key));
  } else {
    values_[std::string(key)] = std::move(values);
  }
}

std::span<const std::string> Arguments::All(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return {};
  return found->second;
}

std::string Arguments::Text(std::string_view key) const {
  const std::span<const std::string> values = All(key);
  return values.empty() ? "" : values.back();
}

double Arguments::Seconds(std::string_view key) const {
  return Read(*this, key, ParseSeconds, "a duration such as 90, 1.5s, 30m or 2h");
}

uint64_t Arguments::Size(std::string_view key) const {
  return Read(*this, key, ParsePositiveSize, "a size above zero such as 512M or 2G");
}

uint32_t Arguments::Count(std::string_view key) const {
  return Read(*this, key, ParsePositive<uint32_t>, "a whole number from 1 to 4294967295");
}

double Arguments::Number(std::string_view key) const {
  return Read(*this, key, ParsePositive<double>, "a number above zero such as 1.5");
}

}  // namespace splox::cli
