#include "gateway/traces/exporter.h"

#include <algorithm>

#include "base/random.h"
#include "gateway/traces/collector.h"
#include "gateway/traces/run_spans.h"
#include "rpc/wire.h"

namespace splox::gateway::traces {
namespace {

constexpr int kMostSpansInBatch = 512;
constexpr size_t kMostBatchBytes = 1 << 20;
constexpr std::chrono::milliseconds kFirstBackoff(1000), kLongestBackoff(60'000);

class Exporter {
 public:
  Exporter(rpc::TraceSettings::Reader settings, rpc::TraceQueue::Client queue)
      : collector_(settings), queue_(kj::mv(queue)), has_content_(settings.getIncludeContent()) {
    otlp::ResourceSpans& spans = *request_.add_resource_spans();
    Attributes& resource = *spans.mutable_resource()->mutable_attributes();
    AddText(resource, "service.name", FromWire(settings.getServiceName()));
    AddText(resource, "service.version", SPLOX_VERSION);
    AddText(resource, "service.instance.id", FromWire(settings.getNode()));
    batch_ = spans.add_scope_spans();
    batch_->mutable_scope()->set_name("splox-node");
    batch_->mutable_scope()->set_version(SPLOX_VERSION);
  }

  asio::awaitable<void> Serve() {
    for (;;) {
      const auto ended = co_await rpc::Await(queue_.nextRequest().send());
      for (const auto run : ended.getRuns()) co_await AddRun(run);
      co_await Flush();
    }
  }

 private:
  asio::awaitable<void> AddRun(rpc::EndedRun::Reader run) {
    RunSpans spans(run, has_content_, [this](otlp::Span span) {
      batch_bytes_ += span.ByteSizeLong();
      *batch_->add_spans() = std::move(span);
    });
    for (uint64_t from = run.getFirstEvent(); !spans.has_ended();) {
      auto request = queue_.eventsRequest();
      request.setRun(run.getId());
      request.setFrom(from);
      const auto read = co_await rpc::Await(request.send());
      if (read.getEvents().size() == 0) break;  // The run has been deleted.
      for (const auto event : read.getEvents()) {
        if (spans.has_ended()) break;
        if (batch_->spans_size() >= kMostSpansInBatch || batch_bytes_ >= kMostBatchBytes)
          co_await Flush();
        spans.Take({event.begin(), event.size()});
        ++from;
      }
    }
    tickets_.push_back(run.getTicket());
  }

  asio::awaitable<void> Flush() {
    Delivery delivery;
    for (auto backoff = kFirstBackoff; batch_->spans_size() > 0;
         backoff = std::min(2 * backoff, kLongestBackoff)) {
      delivery = co_await collector_.Send(request_);
      if (!delivery.is_retryable) break;
      co_await Report(delivery);
      // The jitter keeps the nodes that share a collector from all coming back at once.
      const auto jittered =
          backoff / 2 + std::chrono::milliseconds(RandomNumber() % (backoff / 2).count());
      rpc::Wakeup never(co_await asio::this_coro::executor);
      co_await never.Wait(In(std::max<std::chrono::milliseconds>(jittered, delivery.retry_after)));
    }
    co_await Report(delivery);
    batch_->clear_spans();
    batch_bytes_ = 0;
    tickets_.clear();
  }

  asio::awaitable<void> Report(const Delivery& delivery) {
    auto request = queue_.reportRequest();
    request.setTrouble(AsText(delivery.trouble));
    if (!delivery.is_retryable) {
      request.setDone(kj::arrayPtr<const uint64_t>(tickets_.data(), tickets_.size()));
      request.setSentSpans(batch_->spans_size() - delivery.refused_spans);
      request.setRefusedSpans(delivery.refused_spans);
    }
    return rpc::Await(request.send().ignoreResult());
  }

  Collector collector_;
  rpc::TraceQueue::Client queue_;
  const bool has_content_;
  otlp::ExportTraceServiceRequest request_;
  otlp::ScopeSpans* batch_;  // The part of `request_` that has the spans.
  size_t batch_bytes_ = 0;
  std::vector<uint64_t> tickets_;  // Of the runs whose last span is in the batch.
};

}  // namespace

asio::awaitable<void> Export(kj::Own<rpc::TraceSettings::Reader> settings,
                             rpc::TraceQueue::Client queue) {
  Exporter exporter(*settings, kj::mv(queue));
  co_await exporter.Serve();
}

}  // namespace splox::gateway::traces
