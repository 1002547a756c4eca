// Remembers for all runs what kind of server each provider is, and what it said of its models.
#pragma once

#include <boost/asio/execution_context.hpp>
#include <map>
#include <memory>
#include <string>

#include "loop/providers/server_facts.h"

namespace splox::loop {

// The event loop owns the one instance, as an Asio service.
class KnownServers final : public asio::execution_context::service {
 public:
  using key_type = KnownServers;  // NOLINT(readability-identifier-naming): Asio's name.

  static KnownServers& Of(const asio::any_io_executor& executor);
  explicit KnownServers(asio::execution_context& context) : service(context) {}

  ServerKind KindOf(const Provider& provider) const;

  // A provider of the operator's own is asked nothing until one of its replies has shown what kind
  // of server it is. So a gateway or a mock gets only requests for replies.
  void Recognise(const Provider& provider, ServerKind kind);

  // Asks the server, unless it has answered lately. Runs that ask at once share one request.
  asio::awaitable<ServerFacts> FactsOf(HttpClient& http, const Provider& provider,
                                       const std::string& model);

  // Makes the next FactsOf ask the server again, unless it was too slow to answer.
  void Forget(const Provider& provider, const std::string& model);

 private:
  struct Answer {
    explicit Answer(const asio::any_io_executor& executor)
        : arrival(executor, rpc::Deadline::max()) {}

    asio::steady_timer arrival;  // Cancelled when the server has answered, or its asker has gone.
    rpc::Deadline stale_at = rpc::Deadline::max();
    std::optional<FactsByModel> facts;
    bool was_slow = false;
  };

  void shutdown() override { answers_.clear(); }
  std::string KeyOf(const Provider& provider, const std::string& model) const;

  std::map<std::string, ServerKind> recognised_;
  std::map<std::string, std::shared_ptr<Answer>> answers_;
};

}  // namespace splox::loop
