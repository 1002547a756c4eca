#include "tests/fuzz/connection.h"

#include <sys/socket.h>

#include <boost/asio/co_spawn.hpp>

#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

asio::awaitable<void> AnswerOne(
    gateway::Stream& stream,
    const std::function<asio::awaitable<void>(gateway::Exchange&)>& answer) {
  gateway::MessageReader reader(stream);
  std::optional<gateway::Head> head =
      co_await reader.ReadHead(gateway::MessageReader::Kind::kRequest);
  const gateway::HttpLimits limits{.body_bytes = 1 << 20};
  gateway::ConnectionTable table(limits.body_bytes);
  gateway::HttpConnection connection(table, [] {});
  gateway::Exchange exchange(stream, reader, std::move(head).value(), limits, connection);
  co_await answer(exchange);
}

}  // namespace

std::string Converse(const std::vector<std::string_view>& pieces,
                     const std::function<asio::awaitable<void>(gateway::Stream&)>& serve) {
  int ends[2];
  Expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0, "there are sockets");
  const kj::AutoCloseFd peer(ends[0]);
  asio::io_context io;
  gateway::Stream stream(io.get_executor(), kj::AutoCloseFd(ends[1]));
  std::optional<std::exception_ptr> outcome;
  asio::co_spawn(io, serve(stream), [&](const std::exception_ptr& thrown) { outcome = thrown; });

  std::string written;
  const auto let_it_work = [&] {
    char room[4096];
    while (io.poll() > 0) {
      for (ssize_t count; (count = recv(peer, room, sizeof room, 0)) > 0;)
        written.append(room, count);
    }
  };
  for (std::string_view piece : pieces) {
    while (!piece.empty() && !outcome) {
      piece.remove_prefix(std::max<ssize_t>(0, send(peer, piece.data(), piece.size(), 0)));
      let_it_work();
    }
  }
  shutdown(peer, SHUT_WR);
  let_it_work();
  Expect(outcome.has_value(), "nothing waits for more once the input has ended");
  if (*outcome) std::rethrow_exception(*outcome);
  return written;
}

std::string Request(const std::vector<std::string_view>& pieces,
                    const std::function<asio::awaitable<void>(gateway::Exchange&)>& answer) {
  return Converse(pieces, [&](gateway::Stream& stream) { return AnswerOne(stream, answer); });
}

std::string Post(std::string_view path, std::string_view headers, std::string_view body) {
  std::string request = "POST ";
  request.append(path).append(" HTTP/1.1\r\n").append(headers);
  return request.append("Content-Length: " + std::to_string(body.size()) + "\r\n\r\n").append(body);
}

}  // namespace splox::fuzz
