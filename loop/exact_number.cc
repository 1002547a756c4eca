#include "loop/exact_number.h"

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>

namespace splox::loop {
namespace {

using LongInteger = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                                  boost::multiprecision::et_off>;

// The number `digits` times ten to the power of `exponent`. Only zero has digits that end in 0.
struct Decimal {
  std::string digits;
  int exponent = 0;
};

Decimal ToDecimal(const Json& number) {
  if (number == 0) return {"0"};
  Decimal decimal;
  if (number.is_number_float()) {
    // The shortest text that reads back as this double, such as -3.5e-01.
    std::array<char, 32> buffer{};
    std::to_chars(buffer.begin(), buffer.end(), number.get<double>(),
                  std::chars_format::scientific);
    const std::string text = buffer.data();
    const size_t point = text.find('.'), mark = text.find('e');
    decimal = {text.substr(0, mark), std::stoi(text.substr(mark + 1))};
    if (point != std::string::npos) decimal.exponent -= static_cast<int>(mark - point - 1);
    std::erase(decimal.digits, '.');
  } else {
    decimal.digits = DumpJson(number);
  }
  for (; decimal.digits.ends_with('0'); ++decimal.exponent) decimal.digits.pop_back();
  return decimal;
}

// Multiplies both numbers by the power of ten that makes them integers.
std::pair<LongInteger, LongInteger> ScaleToIntegers(const Json& left, const Json& right) {
  const Decimal first = ToDecimal(left), second = ToDecimal(right);
  const int least = std::min(first.exponent, second.exponent);
  const auto scale = [least](const Decimal& decimal) {
    return LongInteger(decimal.digits + std::string(decimal.exponent - least, '0'));
  };
  return {scale(first), scale(second)};
}

}  // namespace

int CompareNumbers(const Json& left, const Json& right) {
  const auto [first, second] = ScaleToIntegers(left, right);
  return first.compare(second);
}

bool IsMultiple(const Json& number, const Json& step) {
  const auto [first, second] = ScaleToIntegers(number, step);
  return first % second == 0;
}

std::string CanonicalNumber(const Json& number) {
  const Decimal decimal = ToDecimal(number);
  return decimal.digits + "e" + std::to_string(decimal.exponent);
}

}  // namespace splox::loop
