// Sends spans to a collector by OTLP over HTTP, and says what became of them.
#pragma once

#include <chrono>
#include <string>

#include "gateway/egress/upstream.h"
#include "gateway/otlp.pb.h"

namespace splox::gateway::traces {

struct Delivery {
  std::string trouble;        // Empty if the collector has taken every span.
  bool is_retryable = false;  // It has taken none, and may take them later.
  uint64_t refused_spans = 0;
  std::chrono::seconds retry_after{0};  // Zero unless it has asked for a wait.
};

class Collector {
 public:
  explicit Collector(rpc::TraceSettings::Reader settings);

  // Makes one attempt.
  asio::awaitable<Delivery> Send(const otlp::ExportTraceServiceRequest& request);

 private:
  struct Response {
    Head head;
    std::string body;  // Only its start.
  };

  asio::awaitable<Response> Post(std::string body);

  bool is_secure_;
  std::string authority_;
  Head head_;
  NameLookups lookups_;
};

}  // namespace splox::gateway::traces
