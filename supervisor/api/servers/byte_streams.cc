#include "supervisor/api/servers/byte_streams.h"

#include <fcntl.h>
#include <poll.h>

#include "base/descriptors.h"
#include "rpc/cancellation.h"
#include "rpc/direct_pipe.h"

namespace splox {
namespace {

class InputServer final : public rpc::ByteSink::Server {
 public:
  InputServer(EventLoop& loop, Fd pipe, Fd confirmation)
      : confirmation_(std::move(confirmation)),
        fd_(pipe),
        pipe_(loop.io().lowLevelProvider->wrapOutputFd(std::move(pipe))) {}

 protected:
  kj::Promise<void> write(WriteContext context) override {
    rpc::AllowCancellation(context);
    CheckOpen();
    const auto bytes = context.getParams().getBytes();
    return pipe_->write(bytes.begin(), bytes.size());
  }

  kj::Promise<void> end(EndContext) override {
    pipe_ = nullptr;
    if (const Fd once = std::exchange(confirmation_, {}); once.get() >= 0) WriteAll(once, "!");
    return kj::READY_NOW;
  }

  kj::Promise<void> openPipe(OpenPipeContext context) override {
    CheckOpen();
    context.getResults().setPipe(rpc::OfferPipe(Duplicate(fd_)));
    return kj::READY_NOW;
  }

 private:
  void CheckOpen() {
    if (pipe_.get() == nullptr) Fail("the input has been ended");
  }

  Fd confirmation_;
  int fd_;
  kj::Own<kj::AsyncOutputStream> pipe_;
};

}  // namespace

rpc::ByteSink::Client ServeInput(EventLoop& loop, Fd pipe, Fd confirmation) {
  return kj::heap<InputServer>(loop, std::move(pipe), std::move(confirmation));
}

Task<void> OutputPump::Pump(kj::ForkedPromise<void>& command_ended) {
  bool has_ended = false;
  auto count = [this, &has_ended] {
    has_ended = true;
    if (!reads_to_the_end) left_ = pipe_.Available();
  };
  auto counted = command_ended.addBranch().then(count).fork();
  for (bool asked = false; left_ != 0;) {
    const size_t size = std::min(pipe_.Available(), left_.value_or(SIZE_MAX));
    if (size > 0 && direct_observer_) {
      co_await Splice(size);
    } else if (size > 0 && !asked && sent_ >= rpc::kBytesBeforePipe) {
      asked = true;
      co_await AskForPipe();
    } else if (size > 0) {
      co_await Send(size);
    } else if (left_) {
      break;
    } else if (has_ended) {
      pollfd state{pipe_.fd(), POLLIN};
      poll(&state, 1, 0);
      if (state.revents == POLLHUP) break;
      if (state.revents == 0) co_await pipe_.WhenReadable();
    } else {
      co_await pipe_.WhenReadable().exclusiveJoin(counted.addBranch());
    }
  }
  co_await writer_.WhenAllTaken();
}

Task<void> OutputPump::AskForPipe() {
  direct_ = co_await rpc::AskForPipe(sink_);
  rpc::WidenPipe(pipe_.fd());
  if (direct_.get() < 0) co_return;
  direct_observer_.emplace(loop_.port(), direct_, kj::UnixEventPort::FdObserver::OBSERVE_WRITE);
}

kj::Promise<void> OutputPump::Send(size_t size) {
  if (left_) *left_ -= size;
  sent_ += size;
  passed_on_ += size;
  return writer_.Send(sink_, size, [this](kj::ArrayPtr<char> bytes) {
    return pipe_.Read(std::span(bytes.begin(), bytes.size()));
  });
}

kj::Promise<void> OutputPump::Splice(size_t size) {
  const ssize_t count = splice(pipe_.fd(), nullptr, direct_, nullptr, size, SPLICE_F_NONBLOCK);
  if (count < 0 && errno != EAGAIN) FailWithErrno("pass on the output");
  if (count > 0) passed_on_ += count;
  if (count > 0 && left_) *left_ -= count;
  pollfd room{direct_, POLLOUT};
  if (count < 0 && poll(&room, 1, 0) == 0) return direct_observer_->whenBecomesWritable();
  // A fast writer with a fast reader must leave the loop time for everything else.
  sent_ += std::max<ssize_t>(count, 0);
  if (sent_ < rpc::kWidePipeBytes) return kj::READY_NOW;
  sent_ = 0;
  return loop_.After(0);
}

}  // namespace splox
