#include "gateway/http/server.h"

#include <sys/socket.h>

namespace splox::gateway {
namespace {

constexpr size_t kMostHttpConnections = 4096;
constexpr std::chrono::milliseconds kPauseWhenFull(1), kLingering(2000);

// Closing with unread input would reset the connection, and might take the response with it.
asio::awaitable<void> Linger(Stream& stream) {
  stream.EndOutput();
  const rpc::Deadline until = In(kLingering);
  stream.LimitWaits(kLingering, until);
  std::vector<char> dropped(16 << 10);
  for (size_t count = 1; count > 0 && std::chrono::steady_clock::now() < until;)
    count = co_await stream.ReadSome(dropped);
}

asio::awaitable<void> AnswerOrRefuse(HttpServer& server, Exchange& exchange,
                                     std::optional<HttpError> error) {
  try {
    if (!error) co_await server.answer(exchange);
  } catch (...) {
    if (exchange.has_begun()) throw;
    error = CurrentHttpError();
  }
  if (error) {
    const Json body{{"code", error->status}, {"message", error->what()}};
    co_await exchange.Reply(error->status, body);
  }
  ++server.responses[exchange.status()];
}

asio::awaitable<void> Converse(Stream& stream, HttpServer& server, WaitingSockets& waiting) {
  MessageReader reader(stream);
  HttpConnection connection{waiting, ""};
  for (bool goes_on = true; goes_on;) {
    std::optional<Head> head;
    std::optional<HttpError> error;
    try {
      const auto place = waiting.insert(waiting.end(), stream.fd());
      KJ_DEFER(waiting.erase(place));
      if (!server.identity.empty() && !stream.is_secure()) {
        co_await stream.Secure(TlsToClient(server.identity));
      }
      stream.LimitWaits(server.limits.idle, In(server.limits.idle));
      head = co_await reader.ReadHead(MessageReader::Kind::kRequest);
      if (!head) co_return;
    } catch (const BadMessage& bad) {
      error.emplace(bad.is_too_long ? 431 : 400,
                    std::string("this is no HTTP request: ") + bad.what());
    }
    stream.LimitWaits(server.limits.idle);
    Exchange exchange(stream, reader, std::move(head).value_or(Head()), server.limits, connection);
    co_await AnswerOrRefuse(server, exchange, error);
    goes_on = exchange.is_reusable();
  }
  co_await Linger(stream);
}

asio::awaitable<void> ServeConnection(asio::io_context& io, kj::AutoCloseFd socket,
                                      HttpServer& server, WaitingSockets& waiting) {
  KJ_DEFER(--server.connections);
  Stream stream(io.get_executor(), std::move(socket));
  co_await Converse(stream, server, waiting);
}

}  // namespace

asio::awaitable<void> ServeHttp(asio::io_context& io, kj::AutoCloseFd listener,
                                HttpServer& server) {
  Stream accepting(io.get_executor(), std::move(listener));
  WaitingSockets waiting;
  for (rpc::Wakeup pause(io.get_executor());;) {
    co_await accepting.Readable();
    const bool is_full = server.connections >= kMostHttpConnections;
    kj::AutoCloseFd socket(is_full ? -1 : accept4(accepting.fd(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.get() >= 0) {
      ++server.connections;
      rpc::Spawn(io, ServeConnection(io, std::move(socket), server, waiting))
          .detach([](kj::Exception&&) {});
    } else if (is_full || errno != EAGAIN) {
      if (!waiting.empty()) {
        shutdown(waiting.front(), SHUT_RDWR);
        // A stalled one with unread input does not notice at once, so the next turn takes another.
        waiting.splice(waiting.end(), waiting, waiting.begin());
      }
      co_await pause.Wait(In(kPauseWhenFull));
    }
  }
}

}  // namespace splox::gateway
