#include "rpc/sink_writer.h"

#include <algorithm>

namespace splox::rpc {
namespace {

constexpr size_t kWindowBytes = 1 << 20;
constexpr size_t kLeastCallBytes = 4 << 10;  // So that small calls are bounded in number too.

// Both sinks have their streaming method first.
template <typename Sink>
auto FirstMethodOf(typename Sink::Client& sink, size_t bytes) {
  const capnp::MessageSize size{bytes / sizeof(capnp::word) + 8, 0};
#if CAPNP_VERSION_MAJOR < 1
  return sink.typelessRequest(capnp::typeId<Sink>(), 0, size);
#else
  return sink.typelessRequest(capnp::typeId<Sink>(), 0, size, {});
#endif
}

}  // namespace

kj::Promise<void> SinkWriter::Send(EventSink::Client& sink, std::string_view event) {
  auto request = FirstMethodOf<EventSink>(sink, event.size());
  std::ranges::copy(event, request.initAs<EventSink::EventParams>().initJson(event.size()).begin());
  return Start(kj::mv(request), event.size());
}

kj::Promise<void> SinkWriter::Send(ByteSink::Client& sink, size_t size,
                                   kj::FunctionParam<size_t(kj::ArrayPtr<char>)> fill) {
  auto request = FirstMethodOf<ByteSink>(sink, size);
  auto params = request.initAs<ByteSink::WriteParams>();
  if (const size_t used = fill(params.initBytes(size).asChars()); used < size) {
    auto shorter = params.disownBytes();
    shorter.truncate(used);
    params.adoptBytes(kj::mv(shorter));
  }
  return Start(kj::mv(request), size);
}

kj::Promise<void> SinkWriter::Start(capnp::Request<capnp::AnyPointer, capnp::AnyPointer> request,
                                    size_t bytes) {
  auto answered = request.send().ignoreResult().eagerlyEvaluate([this](kj::Exception&& failure) {
    if (!failure_) failure_.emplace(kj::mv(failure));
  });
  calls_.push_back({kj::mv(answered), std::max(bytes, kLeastCallBytes)});
  bytes_ += calls_.back().bytes;
  return AwaitAllBut(kWindowBytes);
}

kj::Promise<void> SinkWriter::AwaitAllBut(size_t bytes) {
  if (failure_) return kj::cp(*failure_);
  if (bytes_ <= bytes) return kj::READY_NOW;
  Call oldest = kj::mv(calls_.front());
  calls_.pop_front();
  bytes_ -= oldest.bytes;
  return oldest.answered.then([this, bytes] { return AwaitAllBut(bytes); });
}

}  // namespace splox::rpc
