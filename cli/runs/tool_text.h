// Puts a tool call's arguments and its result into a few lines of a transcript.
#pragma once

#include <string>
#include <string_view>

#include "cli/runs/event_fields.h"

namespace splox::cli {

inline constexpr size_t kLineWidth = 100;

inline constexpr std::string_view kBold = "1";
inline constexpr std::string_view kDim = "2";
inline constexpr std::string_view kRed = "31";
inline constexpr std::string_view kGreen = "32";
inline constexpr std::string_view kYellow = "33";
inline constexpr std::string_view kCyan = "36";

struct Outcome {
  std::string label;
  std::string_view colour;
  std::string body;
  bool is_output = false;  // The body is what a command printed.
};

std::string DescribeArguments(const Json& given);

Outcome DescribeOutcome(const Json& message);

// The first and last lines that are not blank, each cut to the width.
std::string Excerpt(std::string_view text);

}  // namespace splox::cli
