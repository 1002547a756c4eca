#include "rpc/spending.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/json_members.h"
#include "base/parse_number.h"
#include "rpc/run_event.h"

namespace splox::rpc {
namespace {

// A provider may report any count. Two of this size can still be added without an overflow.
constexpr int64_t kLargestCount = 1'000'000'000'000'000'000;

struct CountMember {
  const char* key;
  int64_t Spending::*count;
  bool is_written_if_zero;
};

constexpr CountMember kCountMembers[] = {
    {"input_tokens", &Spending::input_tokens, true},
    {"output_tokens", &Spending::output_tokens, true},
    {"cache_read_tokens", &Spending::cache_read_tokens, false},
    {"cache_write_tokens", &Spending::cache_write_tokens, false},
    {"reasoning_tokens", &Spending::reasoning_tokens, false},
    {"requests", &Spending::requests, true},
    {"unpriced_requests", &Spending::unpriced_requests, false},
};

// Rounds to `decimals`, and then drops final zeros, down to two decimals.
std::string DollarDigits(int64_t nanodollars, int decimals) {
  std::array<char, 32> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), static_cast<double>(nanodollars) / 1e9,
                    std::chars_format::fixed, decimals);
  std::string text(digits.begin(), written.ptr);
  for (; decimals > 2 && text.ends_with('0'); --decimals) text.pop_back();
  return text;
}

}  // namespace

int64_t ToNanodollars(double dollars) {
  return dollars > 0 ? std::llround(std::min(dollars * 1e9, static_cast<double>(kLargestCount)))
                     : 0;
}

std::string FormatDollars(int64_t nanodollars) {
  int decimals = 2;  // A small amount gets as many as show three of its digits.
  for (int64_t least = 1'000'000'000; nanodollars < least && decimals < 9; least /= 10) ++decimals;
  return "$" + DollarDigits(nanodollars, decimals);
}

Spending Spending::Parse(std::string_view usage_json) {
  Spending spent;
  if (!usage_json.starts_with('{')) return spent;
  for (const CountMember& member : kCountMembers) {
    const auto count = ParseNumber<uint64_t>(MemberText(usage_json, member.key));
    spent.*member.count =
        static_cast<int64_t>(std::min<uint64_t>(count.value_or(0), kLargestCount));
  }
  const auto cost = ParseNumber<double>(MemberText(usage_json, "cost"));
  if (MemberText(usage_json, "requests").empty()) spent.requests = 1;
  if (!cost) spent.unpriced_requests = spent.requests;
  spent.nanodollars = ToNanodollars(cost.value_or(0));
  return spent;
}

std::string Spending::ToJsonText() const {
  std::string json = "{}";
  for (const CountMember& member : kCountMembers) {
    if (this->*member.count == 0 && !member.is_written_if_zero) continue;
    json = WithMember(std::move(json), member.key, std::to_string(this->*member.count));
  }
  if (is_cost_unknown()) return json;
  return WithMember(std::move(json), "cost", DollarDigits(nanodollars, 9));
}

Spending& Spending::operator+=(const Spending& other) {
  for (const CountMember& member : kCountMembers) {
    this->*member.count = std::min(this->*member.count + other.*member.count, kLargestCount);
  }
  nanodollars = std::min(nanodollars + other.nanodollars, kLargestCount);
  return *this;
}

void RunSpending::Add(std::string_view event) {
  const EventView view(event);
  const EventType type = view.type();
  if (CountsUsage(type)) {
    const Spending spent = Spending::Parse(view.usage_json());
    own += spent;
    total += spent;
  } else if (type == EventType::kAgentFinished) {
    total += Spending::Parse(MemberText(event, "total_usage"));
  } else if (type == EventType::kRunFinished) {
    const std::string_view whole = MemberText(event, "total_usage");
    if (!whole.empty()) total = Spending::Parse(whole);
  }
}

}  // namespace splox::rpc
