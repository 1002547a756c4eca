#include "gateway/webhooks.h"

#include <kj/encoding.h>
#include <openssl/hmac.h>

#include <algorithm>

namespace splox::gateway {
namespace {

constexpr char kSignatureHeader[] = "X-Hub-Signature-256";
// The supervisor's store knows this prefix, and keeps such keys for good.
constexpr char kSignedKeyPrefix[] = "signed-body:";
constexpr const char* kKeyHeaders[] = {"Idempotency-Key", "X-GitHub-Delivery", "Webhook-Id"};

std::string SignatureOf(const std::string& body, const std::string& secret) {
  kj::byte digest[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), AsText(body).asBytes().begin(),
       body.size(), digest, &size);
  return std::string("sha256=") + kj::encodeHex(kj::arrayPtr(digest, size)).cStr();
}

// The message is the same for every cause, so that an unauthorized client learns no actor's name.
[[noreturn]] void RefuseUnauthorized(Exchange& exchange) {
  exchange.AddHeader("WWW-Authenticate", "Bearer");
  throw HttpError(401, "there is no such webhook, or this is not its secret or key.");
}

bool HasCredential(Exchange& exchange, Keys& keys, rpc::Webhooks::FindResults::Reader hook) {
  const std::string_view given = Keys::GivenIn(exchange);
  if (hook.getSecret().size() > 0) return MatchesSecret(given, hook.getSecret().cStr());
  return hook.getFound() && std::ranges::any_of(keys.all(), [&](const Key* key) {
           return MatchesSecret(given, key->secret) &&
                  (key->tenant.empty() || key->tenant == hook.getTenant().cStr());
         });
}

struct WebhookMessage {
  std::string body;
  std::string key;  // A second message with the same key is not answered again. May be empty.
  bool is_only_signed;
};

std::string KeyInHeaders(const Exchange& exchange) {
  for (const char* header : kKeyHeaders) {
    if (!exchange.Header(header).empty()) return exchange.Header(header);
  }
  return "";
}

// A signature covers no header, so whoever has seen a signed request can send it again with another
// delivery id. Only the body can tell that it is the same one.
std::string KeyOfSigned(const std::string& body) {
  const std::string digest = Sha256(body);
  return std::string(kSignedKeyPrefix) + kj::encodeHex(AsText(digest).asBytes()).cStr();
}

// Refuses a request that neither has the webhook's credential nor is signed with its secret.
asio::awaitable<WebhookMessage> ReadAuthorized(Exchange& exchange, Keys& keys,
                                               rpc::Webhooks::FindResults::Reader hook) {
  const std::string signature = exchange.Header(kSignatureHeader), secret = hook.getSecret();
  std::string guess(Keys::GivenIn(exchange));
  if (!signature.empty()) guess += "\n" + signature;
  // A signed body is read first, so that a guess is counted as soon as its delay is over.
  std::string body;
  if (!signature.empty()) body = co_await exchange.ReadBody();
  co_await keys.guesses().Delay(exchange, guess);
  const bool has_credential = HasCredential(exchange, keys, hook);
  const bool is_right =
      has_credential || (!secret.empty() && MatchesSecret(signature, SignatureOf(body, secret)));
  keys.guesses().Note(exchange, guess, is_right);
  if (!is_right) RefuseUnauthorized(exchange);
  // Third parties hold the secrets of webhooks, and must not use up the share of the tenant's key.
  exchange.AssignTo(std::string("webhooks of ") + hook.getTenant().cStr());
  if (signature.empty()) body = co_await exchange.ReadBody();
  std::string key = has_credential ? KeyInHeaders(exchange) : KeyOfSigned(body);
  co_return WebhookMessage{std::move(body), std::move(key), !has_credential};
}

Json Report(rpc::Letter::Reader letter, bool repeated) {
  const std::string run = letter.getRun();
  return {{"letter", letter.getId()},
          {"status", letter.getStatus().cStr()},
          {"run", run.empty() ? Json() : Json(run)},
          {"repeated", repeated}};
}

}  // namespace

asio::awaitable<void> AnswerWebhook(Exchange& exchange, Keys& keys,
                                    rpc::Webhooks::Client webhooks) {
  const std::string actor = exchange.parts.at(0), trigger = exchange.parts.at(1);
  auto find = webhooks.findRequest();
  find.setActor(AsText(actor));
  find.setTrigger(AsText(trigger));
  const auto hook = co_await rpc::Await(find.send());
  WebhookMessage message = co_await ReadAuthorized(exchange, keys, hook);

  auto deliver = webhooks.deliverRequest();
  deliver.setActor(AsText(actor));
  deliver.setTrigger(AsText(trigger));
  if (message.body.starts_with("\ufeff")) message.body.erase(0, 3);
  deliver.setBody(AsText(message.body));
  deliver.setKey(AsText(message.key));
  auto delivered = co_await rpc::Await(deliver.send());
  const bool repeated = delivered.getRepeated();
  Json report = Report(delivered.getLetter(), repeated);
  // A replayed request must not get the answer.
  const bool may_be_replay = repeated && message.is_only_signed;
  if (exchange.Query("wait") == "true" && !may_be_replay) {
    auto wait = delivered.getActor().awaitAnswerRequest();
    wait.setLetter(delivered.getLetter().getId());
    // If the actor is stopped, the message is kept all the same, and must not be sent again.
    auto answered = wait.send().then(
        [repeated](auto response) {
          Json whole = Report(response.getLetter(), repeated);
          whole["answer"] = FromWire(response.getLetter().getAnswer());
          return whole;
        },
        [report](kj::Exception&&) { return report; });
    report = co_await exchange.Await(kj::mv(answered));
  }
  const int status = report.contains("answer") ? 200 : 202;
  co_await exchange.Reply(status, report);
}

}  // namespace splox::gateway
