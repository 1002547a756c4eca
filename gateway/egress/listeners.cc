#include "gateway/egress/listeners.h"

#include "gateway/egress/dns.h"
#include "gateway/egress/proxy.h"

namespace splox::gateway {
namespace {

constexpr size_t kMostConnections = 1024;  // For each listener. Further connections wait.
constexpr std::chrono::milliseconds kPauseAfterAFailure(100);
constexpr size_t kLargestQuery = 4096;

// The connections that one listener is serving. A failure ends only its own connection.
class Connections : private kj::TaskSet::ErrorHandler {
 public:
  explicit Connections(asio::io_context& io) : room_(io.get_executor()) {}

  void Add(kj::Promise<void> connection) {
    ++count_;
    tasks_.add(connection.attach(kj::defer([this] {
      if (count_-- == kMostConnections) room_.Notify();
    })));
  }

  asio::awaitable<void> AwaitNext(Stream& listener) {
    while (count_ == kMostConnections) co_await room_.Wait();
    co_await listener.Readable();
  }

  asio::awaitable<bool> Pause() { return room_.Wait(In(kPauseAfterAFailure)); }

 private:
  void taskFailed(kj::Exception&&) override {}

  rpc::Wakeup room_;
  size_t count_ = 0;
  kj::TaskSet tasks_{*this};
};

asio::awaitable<void> ServeQueries(asio::io_context& io, kj::AutoCloseFd fd,
                                   rpc::Gate::Client gate) {
  const auto socket = std::make_shared<Stream>(io.get_executor(), std::move(fd));
  for (Connections queries(io);;) {
    co_await queries.AwaitNext(*socket);
    char query[kLargestQuery];
    sockaddr_in asker{};
    socklen_t size = sizeof asker;
    const ssize_t count =
        recvfrom(socket->fd(), query, sizeof query, 0, reinterpret_cast<sockaddr*>(&asker), &size);
    if (count > 0)
      queries.Add(rpc::Spawn(io, AnswerQuery(socket, asker, std::string(query, count), gate)));
  }
}

asio::awaitable<void> ServeConnections(asio::io_context& io, kj::AutoCloseFd fd,
                                       rpc::Gate::Client gate) {
  Stream listener(io.get_executor(), std::move(fd));
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(listener.fd(), reinterpret_cast<sockaddr*>(&address), &size);
  const NameLookups lookups;
  for (Connections connections(io);;) {
    co_await connections.AwaitNext(listener);
    kj::AutoCloseFd accepted(accept4(listener.fd(), nullptr, nullptr, SOCK_CLOEXEC));
    if (accepted.get() < 0) {
      if (errno != EAGAIN) co_await connections.Pause();
    } else if (ntohs(address.sin_port) == kDnsPort) {
      connections.Add(rpc::Spawn(io, RelayDnsConnection(std::move(accepted), gate)));
    } else {
      connections.Add(ServeProxyClient(io, std::move(accepted), gate, lookups));
    }
  }
}

bool IsForDatagrams(int socket) {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_DGRAM;
}

asio::awaitable<std::vector<kj::AutoCloseFd>> ReceiveListeners(asio::io_context& io,
                                                               kj::AutoCloseFd hand_over) {
  Stream from_init(io.get_executor(), std::move(hand_over));
  co_await from_init.Readable();
  std::vector<kj::AutoCloseFd> listeners;
  char frame[4];
  rpc::ReceiveWithDescriptors(from_init.fd(), frame, listeners);
  co_return listeners;
}

}  // namespace

asio::awaitable<void> ServeListeners(asio::io_context& io, kj::AutoCloseFd hand_over,
                                     rpc::Gate::Client gate) {
  std::vector<kj::AutoCloseFd> listeners = co_await ReceiveListeners(io, std::move(hand_over));
  kj::Promise<void> serving = kj::NEVER_DONE;
  for (kj::AutoCloseFd& listener : listeners) {
    auto work = IsForDatagrams(listener) ? ServeQueries(io, std::move(listener), gate)
                                         : ServeConnections(io, std::move(listener), gate);
    serving = serving.exclusiveJoin(rpc::Spawn(io, std::move(work)));
  }
  co_await rpc::Await(kj::mv(serving));
}

}  // namespace splox::gateway
