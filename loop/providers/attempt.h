// Reads the response to one request for a reply, and notices when it stalls or ends early.
#pragma once

#include "loop/providers/failure.h"
#include "loop/providers/model.h"

namespace splox::loop {

class Attempt {
 public:
  using Clock = std::chrono::steady_clock;

  Attempt(HttpResponse& response, ReplyReader& reader, Clock::duration stall)
      : response_(response), reader_(reader), stall_(stall) {}

  // Throws ProviderFailure or HttpError.
  asio::awaitable<Message> Finish(Progress& progress);

  // Whether the model has begun to reply, so that the provider may charge for the request.
  bool has_begun() const { return !last_data_.empty(); }

 private:
  // Returns no bytes at the end of the response.
  asio::awaitable<std::string> Receive();

  // True if the reply is complete.
  bool Parse(const std::string& bytes, std::vector<Delta>& deltas);

  ProviderFailure EndedEarly() const;
  ProviderFailure Refused() const;

  HttpResponse& response_;
  ReplyReader& reader_;
  Clock::duration stall_;
  SseParser sse_;
  Clock::time_point last_advance_ = Clock::now();
  bool has_advanced_ = false;  // The latest bytes were more than keep-alives.
  bool is_idling_ = false;     // Keep-alives have arrived since the last advance.
  bool streaming_ = false;
  std::string last_data_;
  std::string head_;  // The start of the body, until it proves to be a stream.
  std::string tail_;
};

// Writes a time as in "1.5 s".
std::string InSeconds(std::chrono::duration<double> time);

}  // namespace splox::loop
