#include "gateway/e2b/api.h"

#include "base/clock.h"
#include "gateway/e2b/code.h"
#include "gateway/e2b/control.h"
#include "gateway/e2b/files.h"
#include "gateway/e2b/processes.h"
#include "gateway/e2b/transfer.h"
#include "rpc/wire.h"

namespace splox::gateway::e2b {
namespace {

constexpr char kTrafficHeader[] = "E2B-Traffic-Access-Token";

asio::awaitable<void> RequireRunning(SandboxPtr box) {
  if (!box->is_paused()) co_return;
  if (Member(Member(box->note, "lifecycle"), "autoResume") != true)
    throw HttpError(502, "The sandbox is paused");
  box->EndIn(kDefaultTimeoutSeconds);
  co_await rpc::Await(Sandboxes::Resume(box, true));
}

}  // namespace

Api::Api(asio::io_context& io, Keys& keys, rpc::HttpSettings::Reader settings)
    : keys_(keys),
      sandboxes_(io, keys),
      domain_(settings.getPortsDomain()),
      internet_(settings.getInternet()) {}

asio::awaitable<void> Api::Answer(Exchange& exchange) {
  if (!exchange.Header("E2b-Sandbox-Id").empty() || exchange.path() == "/files") {
    co_return co_await AnswerForSandbox(exchange);
  }
  Key* const key = co_await keys_.Of(exchange);
  const Control control{exchange, *key, sandboxes_, domain_, internet_};
  co_await AnswerControl(control);
}

asio::awaitable<void> Api::AnswerForSandbox(Exchange& exchange) {
  const SandboxPtr box = Authorize(exchange);
  exchange.AssignTo(box->key.tenant);
  exchange.connection().is_revoked = [&key = box->key] { return key.is_revoked(); };
  const std::string& path = exchange.path();
  if (exchange.Matches("GET /health")) {
    auto state = box->sandbox.inspectRequest().send().then(
        [](auto answer) {
          return answer.getInfo().getState() == rpc::SandboxInfo::State::RUNNING ||
                 answer.getInfo().getAsleep();
        },
        [](kj::Exception&&) { return false; });
    const bool runs = co_await exchange.Await(kj::mv(state));
    if (!runs || box->is_paused()) throw HttpError(502, "The sandbox is not running");
    co_return co_await exchange.Reply(204, Json());
  }
  co_await RequireRunning(box);
  if (path.starts_with("/process.Process/"))
    co_return co_await AnswerConnect(exchange, box, AnswerProcessCall);
  if (path.starts_with("/filesystem.Filesystem/"))
    co_return co_await AnswerConnect(exchange, box, AnswerFileCall);
  try {
    if (exchange.Matches("GET /files")) co_return co_await Download(exchange, box);
    if (exchange.Matches("POST /files")) co_return co_await Upload(exchange, box);
  } catch (const kj::Exception&) {
    throw box->CurrentError();
  }
  co_await AnswerCode(exchange, box);
}

SandboxPtr Api::Authorize(Exchange& exchange) const {
  if (exchange.path() == "/files" && !exchange.Query("signature").empty())
    return FindSigner(exchange);
  const std::string& token = exchange.Header("X-Access-Token");
  // For these calls the SDK sends only the traffic token. None of them runs code.
  const bool takes_traffic = exchange.path().starts_with("/contexts");
  if (token.empty() && !(takes_traffic && !exchange.Header(kTrafficHeader).empty())) {
    throw HttpError(401, "send the sandbox's token in X-Access-Token.");
  }
  SandboxPtr box = sandboxes_.Find(exchange.Header("E2b-Sandbox-Id"));
  if (!box || box->is_snapshot() || box->key.is_revoked())
    throw HttpError(502, "The sandbox was not found");
  if (MatchesSecret(token, TextMember(box->note, "token"))) return box;
  if (takes_traffic &&
      MatchesSecret(exchange.Header(kTrafficHeader), TextMember(box->note, "traffic_token")))
    return box;
  throw HttpError(401, "that is not the sandbox's token.");
}

// A signed URL does not say which sandbox it is for, so the sandbox has to be searched for.
SandboxPtr Api::FindSigner(const Exchange& exchange) const {
  const std::string expiry = exchange.Query("signature_expiration");
  const std::string start = exchange.Query("path") +
                            (exchange.head().method == "POST" ? ":write:" : ":read:") +
                            exchange.Query("username") + ":";
  const std::string end = expiry.empty() ? "" : ":" + expiry,
                    given = exchange.Query("signature") + "=";
  for (const auto& [id, box] : sandboxes_.all()) {
    const std::string text = std::string(start).append(TextMember(box->note, "token")).append(end);
    if (box->is_snapshot() || !MatchesSecret(given, "v1_" + ToBase64(Sha256(text)))) continue;
    if (expiry.empty() || strtoll(expiry.c_str(), nullptr, 10) >= NowMilliseconds() / 1000)
      return box;
    throw HttpError(401, "the URL has expired.");
  }
  throw HttpError(401, "no sandbox has signed this URL.");
}

asio::awaitable<std::string> Api::TokenOfHost(Exchange& exchange, std::string label) {
  const size_t dash = label.find('-');
  const SandboxPtr box =
      dash == std::string::npos ? nullptr : sandboxes_.Find(label.substr(dash + 1));
  const uint64_t port = strtoull(label.c_str(), nullptr, 10);
  if (!box || box->is_snapshot() || port > UINT16_MAX) co_return label;
  if (Member(Member(box->note, "network"), "allowPublicTraffic") == false &&
      !MatchesSecret(exchange.Header(kTrafficHeader), TextMember(box->note, "traffic_token"))) {
    throw HttpError(403, std::string("send the sandbox's token in ") + kTrafficHeader + ".");
  }
  co_await RequireRunning(box);
  auto request = box->sandbox.sharePortRequest();
  request.setPort(port);
  const auto shared = co_await rpc::Await(request.send());
  co_return FromWire(shared.getShare().getToken());
}

}  // namespace splox::gateway::e2b
