// An HTTP request as plain data, and the error that sending one can throw.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace splox::loop {

struct HttpRequest {
  std::string url;
  std::vector<std::string> headers;  // Each is "Name: value".
  std::string body;
  const char* method = "POST";

  // Uses a new connection, because libcurl silently repeats a request when a reused one dies.
  bool at_most_once = false;

  bool bypasses_proxy = false;  // Whatever http_proxy and its like say.
};

// Thrown if no complete response arrived.
struct HttpError : std::runtime_error {
  HttpError(const std::string& message, bool transient)
      : runtime_error(message), transient(transient) {}

  bool transient;
};

}  // namespace splox::loop
