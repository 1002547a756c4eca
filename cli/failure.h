// How a command fails: it throws, and main tells the user.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace splox::cli {

// The command line is wrong. The exit status is 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

UsageError BadValue(std::string_view option, std::string_view value, std::string_view expected);

// `what`, followed by the reason that errno gives.
std::system_error SystemError(const std::string& what);

// The exception being handled, as a message for a person.
std::string DescribeCurrentException();

}  // namespace splox::cli
