#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace splox::loop {

// A POST.
struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  // Each is "Name: value".
  std::string body;
};

// No whole response arrived.
struct HttpError : std::runtime_error {
  HttpError(const std::string& message, bool transient)
      : runtime_error(message), transient(transient) {}

  bool transient;
};

}  // namespace splox::loop
