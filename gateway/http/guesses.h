// Protects keys and webhook secrets from being guessed.
#pragma once

#include <array>

#include "gateway/http/exchange.h"

namespace splox::gateway {

// Slows down the addresses from which wrong credentials come.
//
// The delay comes before a credential is checked, so it holds for right ones too. Otherwise a
// guesser would take a short silence for a refusal, and not wait. Requests are only delayed, side
// by side and never refused, so a client that shares a guesser's address still gets in.
class Guesses {
 public:
  // Call before checking `credential`. An empty credential does not count as a guess.
  asio::awaitable<void> Delay(Exchange& exchange, std::string_view credential);

  // Call with the result of the check.
  void Note(Exchange& exchange, std::string_view credential, bool is_right);

 private:
  struct Source {
    rpc::Deadline forgotten_at;  // Each wrong guess postpones this time.
    size_t last_guess = 0;       // A hash.
  };

  Source& SourceOf(Exchange& exchange);

  // Indexed by a hash of the address, so that a guesser with many addresses cannot make the table
  // grow.
  std::array<Source, 1024> sources_{};
};

}  // namespace splox::gateway
