#include "gateway/http/guesses.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

namespace splox::gateway {
namespace {

constexpr std::chrono::seconds kTimeToForgetAGuess(1);
constexpr int kFreeGuesses = 10, kMostRememberedGuesses = 60;
constexpr std::chrono::milliseconds kDelayForAGuess(100), kLongestGuessDelay(3000);

// An IPv4 address, or the first half of an IPv6 address, since one host may use a whole /64.
std::string NetworkOfPeer(int socket) {
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) != 0) return "";
  if (peer.ss_family == AF_INET)
    return {reinterpret_cast<const char*>(&reinterpret_cast<sockaddr_in&>(peer).sin_addr), 4};
  const in6_addr& address = reinterpret_cast<sockaddr_in6&>(peer).sin6_addr;
  const std::string whole(reinterpret_cast<const char*>(&address), sizeof address);
  return IN6_IS_ADDR_V4MAPPED(&address) ? whole.substr(12) : whole.substr(0, 8);
}

}  // namespace

Guesses::Source& Guesses::SourceOf(Exchange& exchange) {
  return sources_[std::hash<std::string>()(NetworkOfPeer(exchange.stream().fd())) %
                  sources_.size()];
}

asio::awaitable<void> Guesses::Delay(Exchange& exchange, std::string_view credential) {
  if (credential.empty()) co_return;
  const auto left = SourceOf(exchange).forgotten_at - std::chrono::steady_clock::now();
  const auto excess = left / kTimeToForgetAGuess - kFreeGuesses;
  if (excess <= 0 || MatchesSecret(credential, exchange.connection().right_credential)) co_return;
  const std::chrono::milliseconds delay = std::min(excess * kDelayForAGuess, kLongestGuessDelay);
  exchange.AddHeader("Server-Timing", "wrong-keys;dur=" + std::to_string(delay.count()));
  co_await exchange.AwaitUntil(kj::NEVER_DONE, In(delay));
}

void Guesses::Note(Exchange& exchange, std::string_view credential, bool is_right) {
  exchange.connection().right_credential = is_right ? credential : "";
  if (is_right || credential.empty()) return;
  Source& source = SourceOf(exchange);
  // A client that keeps sending an outdated key is not guessing.
  const size_t guess = std::hash<std::string_view>()(credential);
  if (std::exchange(source.last_guess, guess) == guess) return;
  const rpc::Deadline now = std::chrono::steady_clock::now();
  source.forgotten_at = std::min(std::max(source.forgotten_at, now) + kTimeToForgetAGuess,
                                 now + kMostRememberedGuesses * kTimeToForgetAGuess);
}

}  // namespace splox::gateway
