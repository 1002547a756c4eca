#include "loop/providers/known_servers.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace splox::loop {
namespace {

// A local server may be restarted with another window, and asking it costs little.
constexpr std::chrono::seconds kLocalAnswerLife(10);
// OpenRouter's list is large, and changes slowly.
constexpr std::chrono::seconds kListLife(3600);
// A server that has not answered must not delay every request.
constexpr std::chrono::seconds kSilenceLife(60);

std::string AddressOf(const Provider& provider) { return provider.Section() + provider.base_url; }

std::chrono::seconds LifeOf(ServerKind kind, const FactsByModel& facts, bool was_slow) {
  if (kind == ServerKind::kOpenRouter) return facts.empty() ? kSilenceLife : kListLife;
  return was_slow ? kSilenceLife : kLocalAnswerLife;
}

// OpenRouter lists few of a model's variants, such as "MODEL:nitro".
ServerFacts FactsOfVariant(const FactsByModel& all, const std::string& model) {
  auto found = all.find(model);
  if (found == all.end()) found = all.find(model.substr(0, model.rfind(':')));
  return found == all.end() ? ServerFacts() : found->second;
}

}  // namespace

KnownServers& KnownServers::Of(const asio::any_io_executor& executor) {
  return asio::use_service<KnownServers>(asio::query(executor, asio::execution::context));
}

ServerKind KnownServers::KindOf(const Provider& provider) const {
  const ServerKind named = KindOfProvider(provider);
  if (named != ServerKind::kOther) return named;
  const auto found = recognised_.find(AddressOf(provider));
  return found == recognised_.end() ? ServerKind::kOther : found->second;
}

void KnownServers::Recognise(const Provider& provider, ServerKind kind) {
  recognised_[AddressOf(provider)] = kind;
}

asio::awaitable<ServerFacts> KnownServers::FactsOf(HttpClient& http, const Provider& provider,
                                                   const std::string& model) {
  using Clock = std::chrono::steady_clock;
  const ServerKind kind = KindOf(provider);
  if (kind == ServerKind::kOther) co_return ServerFacts();
  const std::string key = KeyOf(provider, model);
  while (true) {
    const auto now = Clock::now();
    std::erase_if(answers_, [now](const auto& entry) { return entry.second->stale_at <= now; });
    const auto found = answers_.find(key);
    if (found == answers_.end()) break;
    const std::shared_ptr<Answer> shared = found->second;
    if (!shared->facts) co_await shared->arrival.async_wait(asio::as_tuple(asio::use_awaitable));
    if (shared->facts) co_return FactsOfVariant(*shared->facts, model);
  }
  const auto answer = std::make_shared<Answer>(co_await asio::this_coro::executor);
  answers_[key] = answer;
  const auto began = Clock::now();
  try {
    answer->facts = co_await AskServerForFacts(http, provider, kind, model);
  } catch (...) {
    answer->stale_at = Clock::now();
    answer->arrival.cancel();
    throw;
  }
  answer->was_slow = Clock::now() - began >= kLongestInquiry;
  answer->stale_at = Clock::now() + LifeOf(kind, *answer->facts, answer->was_slow);
  answer->arrival.cancel();
  co_return FactsOfVariant(*answer->facts, model);
}

void KnownServers::Forget(const Provider& provider, const std::string& model) {
  const auto found = answers_.find(KeyOf(provider, model));
  if (found != answers_.end() && !found->second->was_slow) answers_.erase(found);
}

std::string KnownServers::KeyOf(const Provider& provider, const std::string& model) const {
  const bool lists_all = KindOf(provider) == ServerKind::kOpenRouter;
  return AddressOf(provider) + (lists_all ? "" : " " + model);
}

}  // namespace splox::loop
