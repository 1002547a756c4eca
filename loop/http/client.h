// An HTTP client that runs libcurl's multi interface on Asio. Transfers share connections and
// follow no redirects.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "loop/http/request.h"
#include "rpc/asio_bridge.h"

namespace splox::loop {

// A request in flight. Destroying it ends the transfer.
class HttpResponse {
 public:
  virtual ~HttpResponse() = default;

  // Returns the next bytes of the body, an empty string at its end, or nullopt if the deadline
  // passes first. After a failure it returns the bytes that did arrive, and then throws HttpError.
  virtual asio::awaitable<std::optional<std::string>> Read(rpc::Deadline deadline) = 0;

  // Known once Read has returned bytes or the end. A missing header is empty.
  virtual int Status() const = 0;
  virtual std::string Header(const char* name) const = 0;
};

// A client must outlive its responses, and the last handler that its io_context runs.
class HttpClient {
 public:
  explicit HttpClient(asio::io_context& io);
  ~HttpClient();

  std::unique_ptr<HttpResponse> Send(HttpRequest request);

  // Gives a response that is no longer needed a moment to end, so that its connection can be
  // reused.
  void Recycle(std::unique_ptr<HttpResponse> response);

 private:
  class Multi;
  class Transfer;

  std::unique_ptr<Multi> multi_;
};

}  // namespace splox::loop
