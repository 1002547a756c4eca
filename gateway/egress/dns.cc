#include "gateway/egress/dns.h"

#include <fstream>

#include "gateway/egress/dial.h"
#include "gateway/egress/dns_messages.h"
#include "gateway/egress/resolvers.h"
#include "gateway/http/pump.h"
#include "rpc/wire.h"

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

asio::awaitable<std::string> AskResolvers(std::string_view query) {
  const std::vector<std::string> resolvers = Resolvers();
  std::string answer;
  for (const std::string& resolver : resolvers) {
    const auto deadline = In(&resolver == &resolvers.back() ? kLastAnswerTime : kAnswerTime);
    if (answer.empty()) answer = co_await Ask(resolver, query, deadline);
  }
  co_return answer;
}

}  // namespace

asio::awaitable<void> AnswerQuery(std::shared_ptr<Stream> socket, sockaddr_in asker,
                                  std::string query, rpc::Gate::Client gate) {
  const std::optional<DnsQuestion> question = DnsQuestion::Read(query);
  auto request = gate.resolveRequest();
  if (question) request.setName(AsText(question->name));
  const auto verdict = co_await rpc::Await(request.send());
  std::string answer;
  if (verdict.getRelays()) {
    answer = co_await AskResolvers(query);
  } else if (question) {
    answer = question->Answer(verdict.getAddress());
  }
  if (answer.empty()) co_return;
  sendto(socket->fd(), answer.data(), answer.size(), 0, reinterpret_cast<sockaddr*>(&asker),
         sizeof asker);
}

asio::awaitable<void> RelayDnsConnection(kj::AutoCloseFd connection, rpc::Gate::Client gate) {
  const auto verdict = co_await rpc::Await(gate.resolveRequest().send());
  if (!verdict.getRelays()) co_return;  // The node's own answers always fit a datagram.
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  Stream asker(executor, std::move(connection));
  const auto resolver = co_await Dial(Resolvers(), kDnsPort);
  co_await Join(asker, *resolver);
}

}  // namespace splox::gateway
