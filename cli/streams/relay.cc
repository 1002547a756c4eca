#include "cli/streams/relay.h"

#include <cerrno>
#include <utility>

#include "base/descriptors.h"
#include "cli/node/connection.h"
#include "rpc/direct_pipe.h"

namespace splox::cli {
namespace {

constexpr size_t kChunkBytes = 64 << 10;

}  // namespace

kj::Promise<void> Upload::SendTo(rpc::ByteSink::Client sink) {
  if (sent_ >= rpc::kBytesBeforePipe && !std::exchange(tried_pipe_, true)) return TryPipe(sink);
  buffer_.resize(kChunkBytes);
  return stream_.Read(buffer_).then([this, sink](ssize_t count) mutable {
    if (count <= 0) return Finish(sink, count);
    sent_ += count;
    auto request = sink.writeRequest(capnp::MessageSize{count / sizeof(capnp::word) + 4, 0});
    request.setBytes(AsData({buffer_.data(), static_cast<size_t>(count)}));
    return request.send().then([this, sink]() mutable { return SendTo(sink); });
  });
}

kj::Promise<void> Upload::TryPipe(rpc::ByteSink::Client sink) {
  return rpc::AskForPipe(sink).then([this, sink](kj::AutoCloseFd pipe) mutable {
    if (pipe.get() < 0) return SendTo(sink);
    return stream_.CopyTo(std::move(pipe)).then([this, sink](ssize_t result) mutable {
      return Finish(sink, result == -EPIPE ? 0 : result);
    });
  });
}

kj::Promise<void> Upload::Finish(rpc::ByteSink::Client& sink, ssize_t result) {
  if (result >= 0) return sink.endRequest().send().ignoreResult();
  on_error_(static_cast<int>(-result));
  return kj::READY_NOW;
}

kj::Promise<void> Download::write(WriteContext context) {
  const std::string_view bytes = AsView(context.getParams().getBytes());
  if (most_collected_ == 0) {
    return std::exchange(pipe_emptied_, kj::READY_NOW).then([this, bytes] {
      return Checked(stream_.Write(bytes));
    });
  }
  const std::string_view kept = bytes.substr(0, most_collected_ - collected_.size());
  collected_ += kept;
  omitted_ += bytes.size() - kept.size();
  return kj::READY_NOW;
}

kj::Promise<void> Download::end(EndContext) { return std::exchange(pipe_emptied_, kj::READY_NOW); }

kj::Promise<void> Download::openPipe(OpenPipeContext context) {
  if (most_collected_ > 0) return Server::openPipe(context);
  Pipe pipe = MakePipe();
  context.getResults().setPipe(rpc::OfferPipe(std::move(pipe.write)));
  pipe_emptied_ = Checked(stream_.CopyFrom(std::move(pipe.read))).eagerlyEvaluate(nullptr);
  return kj::READY_NOW;
}

kj::Promise<void> Download::Checked(kj::Promise<ssize_t> result) {
  return result.then([this](ssize_t count) {
    if (count < 0) on_error_(static_cast<int>(-count));
  });
}

}  // namespace splox::cli
