// What requests to models have used, in tokens and in money, and how a run's events add up to that.
//
// In an event this is a "usage" object. `EventSink` in rpc/node.capnp describes its members.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace splox::rpc {

// Money is kept in billionths of a US dollar, so that sums are exact.
int64_t ToNanodollars(double dollars);

// Such as "$12.35", "$0.50" or "$0.00123".
std::string FormatDollars(int64_t nanodollars);

// The usage of one request, or the sum of many.
struct Spending {
  // Reads a "usage" object. One without "requests" is that of a single request. Text that is no
  // object gives zero requests.
  static Spending Parse(std::string_view usage_json);
  std::string ToJsonText() const;

  // These two convert from and to the RPC's `ModelUsage`.
  template <typename Reader>
  static Spending Read(Reader wire) {
    return {wire.getRequests(),        wire.getUnpricedRequests(),   wire.getInputTokens(),
            wire.getOutputTokens(),    wire.getCacheReadTokens(),    wire.getCacheWriteTokens(),
            wire.getReasoningTokens(), ToNanodollars(wire.getCost())};
  }
  template <typename Builder>
  void WriteTo(Builder wire) const {
    wire.setRequests(requests);
    wire.setUnpricedRequests(unpriced_requests);
    wire.setInputTokens(input_tokens);
    wire.setOutputTokens(output_tokens);
    wire.setCacheReadTokens(cache_read_tokens);
    wire.setCacheWriteTokens(cache_write_tokens);
    wire.setReasoningTokens(reasoning_tokens);
    wire.setCost(static_cast<double>(nanodollars) / 1e9);
  }

  Spending& operator+=(const Spending& other);
  bool operator==(const Spending&) const = default;

  int64_t tokens() const { return input_tokens + output_tokens; }

  // Whether there were requests, and the price of none of them is known.
  bool is_cost_unknown() const { return requests > 0 && unpriced_requests == requests; }

  int64_t requests = 0;
  int64_t unpriced_requests = 0;  // Those whose price is unknown, which `nanodollars` leaves out.
  int64_t input_tokens = 0;
  int64_t output_tokens = 0;
  int64_t cache_read_tokens = 0;  // Cache reads and writes are part of `input_tokens`.
  int64_t cache_write_tokens = 0;
  int64_t reasoning_tokens = 0;  // Part of `output_tokens`.
  int64_t nanodollars = 0;
};

struct RunSpending {
  // Counts the run's next event. This is for a reader who has only the events, and so learns what a
  // child has spent when that child or the run ends.
  void Add(std::string_view event);

  bool operator==(const RunSpending&) const = default;

  Spending own;
  Spending total;  // With all of the run's descendants.
};

}  // namespace splox::rpc
