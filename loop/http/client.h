// libcurl's multi interface on Asio. Transfers share connections and follow no redirects.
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

  // The next bytes of the body: empty at its end, and nothing if the deadline passes first. Throws
  // HttpError once the bytes before a failure have been read.
  virtual asio::awaitable<std::optional<std::string>> Read(rpc::Deadline deadline) = 0;

  // Known once Read has returned bytes or the end. A missing header is empty.
  virtual int Status() const = 0;
  virtual std::string Header(const char* name) const = 0;
};

// It must outlive its responses, and the last turn of its io_context.
class HttpClient {
 public:
  explicit HttpClient(asio::io_context& io);
  ~HttpClient();

  std::unique_ptr<HttpResponse> Send(HttpRequest request);

  // Gives a response that is no longer needed a moment to end, which saves its connection.
  void Recycle(std::unique_ptr<HttpResponse> response);

 private:
  class Multi;
  class Transfer;

  std::unique_ptr<Multi> multi_;
};

}  // namespace splox::loop
