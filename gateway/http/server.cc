#include "gateway/http/server.h"

#include <sys/socket.h>

namespace splox::gateway {
namespace {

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

asio::awaitable<void> Converse(Stream& stream, HttpServer& server, HttpConnection& connection) {
  MessageReader reader(stream);
  reader.on_head_bytes = [&](size_t count) { connection.TryHold(count); };
  for (bool goes_on = true; goes_on; connection.EndRequest()) {
    std::optional<Head> head;
    std::optional<HttpError> error;
    try {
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
}

asio::awaitable<void> ServeConnection(asio::io_context& io, kj::AutoCloseFd socket,
                                      HttpServer& server,
                                      std::shared_ptr<HttpConnection> connection) {
  Stream stream(io.get_executor(), std::move(socket));
  if (!server.identity.empty()) co_await stream.Secure(TlsToClient(server.identity));
  co_await Converse(stream, server, *connection);
  co_await Linger(stream);
}

// An eviction cancels the connection's coroutine, whatever that is waiting for.
void StartConnection(asio::io_context& io, kj::AutoCloseFd socket, HttpServer& server) {
  auto evicted = kj::newPromiseAndFulfiller<void>();
  const auto close = std::make_shared<decltype(evicted.fulfiller)>(kj::mv(evicted.fulfiller));
  auto connection =
      std::make_shared<HttpConnection>(server.connections, [close] { (*close)->fulfill(); });
  rpc::Spawn(io, ServeConnection(io, std::move(socket), server, connection))
      .exclusiveJoin(kj::mv(evicted.promise))
      .attach(std::shared_ptr(connection))
      .detach([](kj::Exception&&) {});
}

}  // namespace

HttpServer::HttpServer(rpc::HttpSettings::Reader settings)
    : limits{std::chrono::ceil<std::chrono::milliseconds>(
                 std::chrono::duration<double>(std::min(settings.getIdleSeconds(), 1e9))),
             settings.getMostBodyBytes()},
      identity(settings.getIdentity()),
      connections(limits.body_bytes) {}

asio::awaitable<void> ServeHttp(asio::io_context& io, kj::AutoCloseFd listener,
                                HttpServer& server) {
  Stream accepting(io.get_executor(), std::move(listener));
  for (rpc::Wakeup pause(io.get_executor());;) {
    co_await accepting.Readable();
    const bool is_full = server.connections.is_full();
    kj::AutoCloseFd socket(is_full ? -1 : accept4(accepting.fd(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket.get() >= 0) {
      StartConnection(io, std::move(socket), server);
    } else if (is_full || errno != EAGAIN) {
      server.connections.EvictOldestUnowned();
      co_await pause.Wait(In(kPauseWhenFull));
    }
  }
}

}  // namespace splox::gateway
