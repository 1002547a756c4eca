#include "rpc/direct_pipe.h"

#include <fcntl.h>

namespace splox::rpc {
namespace {

class DescriptorServer final : public Descriptor::Server {
 public:
  explicit DescriptorServer(kj::AutoCloseFd fd) : fd_(kj::mv(fd)) {}

  kj::Maybe<int> getFd() override { return fd_.get(); }

 private:
  kj::AutoCloseFd fd_;
};

// Accepts only a pipe, because splicing to any other kind of file could block the writer.
kj::AutoCloseFd KeepIfPipe(kj::Maybe<int> attached) {
  const int fd = attached.orDefault(-1);
  return kj::AutoCloseFd(fcntl(fd, F_GETPIPE_SZ) < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

}  // namespace

void WidenPipe(int pipe) { fcntl(pipe, F_SETPIPE_SZ, kWidePipeBytes); }

Descriptor::Client OfferDescriptor(kj::AutoCloseFd fd) {
  return kj::heap<DescriptorServer>(kj::mv(fd));
}

Descriptor::Client OfferPipe(kj::AutoCloseFd write_end) {
  WidenPipe(write_end);
  return OfferDescriptor(kj::mv(write_end));
}

kj::Promise<kj::AutoCloseFd> AskForPipe(ByteSink::Client& sink) {
  return sink.openPipeRequest()
      .send()
      .then([](capnp::Response<ByteSink::OpenPipeResults> response) {
        Descriptor::Client pipe = response.getPipe();
        return pipe.getFd().then([pipe](kj::Maybe<int> fd) { return KeepIfPipe(fd); });
      })
      .catch_([](kj::Exception&&) { return kj::AutoCloseFd(); });
}

}  // namespace splox::rpc
