#include "gateway/egress/dns.h"

#include <fstream>

#include "gateway/egress/dial.h"
#include "gateway/egress/resolvers.h"
#include "gateway/http/pump.h"

namespace splox::gateway {
namespace {

constexpr std::chrono::seconds kAnswerTime(2), kLastAnswerTime(10);
constexpr size_t kLargestAnswer = 65535;

std::vector<std::string> Resolvers() {
  std::ifstream settings("/etc/resolv.conf");
  return ReadResolvers(settings);
}

// Empty if that resolver gives no answer.
asio::awaitable<std::string> Ask(std::string resolver, std::string_view query,
                                 rpc::Deadline deadline) {
  std::vector<std::string> only{std::move(resolver)};
  try {
    const auto socket = co_await Dial(std::move(only), kDnsPort, SOCK_DGRAM);
    co_await socket->Write(query);
    const bool answered = co_await socket->Readable(deadline);
    std::string answer(answered ? kLargestAnswer : 0, '\0');
    answer.resize(std::max<ssize_t>(0, recv(socket->fd(), answer.data(), answer.size(), 0)));
    co_return answer;
  } catch (const std::runtime_error&) {
    co_return "";
  }
}

}  // namespace

asio::awaitable<void> RelayQuery(std::shared_ptr<Stream> socket, sockaddr_in asker,
                                 std::string query) {
  const std::vector<std::string> resolvers = Resolvers();
  for (const std::string& resolver : resolvers) {
    const auto deadline = In(&resolver == &resolvers.back() ? kLastAnswerTime : kAnswerTime);
    const std::string answer = co_await Ask(resolver, query, deadline);
    if (answer.empty()) continue;
    sendto(socket->fd(), answer.data(), answer.size(), 0, reinterpret_cast<sockaddr*>(&asker),
           sizeof asker);
    co_return;
  }
}

asio::awaitable<void> RelayDnsConnection(kj::AutoCloseFd connection) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  Stream asker(executor, std::move(connection));
  const auto resolver = co_await Dial(Resolvers(), kDnsPort);
  co_await Join(asker, *resolver);
}

}  // namespace splox::gateway
