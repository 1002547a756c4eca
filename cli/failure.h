// How a command fails: it throws, and main tells the user.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace splox::cli {

// The command line is wrong. The exit status is 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

UsageError BadValue(std::string_view option, std::string_view value, std::string_view expected);

// The exception being handled, as a message for a person.
std::string DescribeCurrentException();

}  // namespace splox::cli
