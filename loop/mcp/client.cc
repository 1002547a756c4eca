#include "loop/mcp/client.h"

#include <kj/encoding.h>

#include <algorithm>
#include <set>

namespace splox::loop::mcp {
namespace {

using enum Failure::Kind;

constexpr char kStateless[] = "2026-07-28";
constexpr std::string_view kHandshakes[] = {"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};

constexpr int kHeaderMismatch = -32020, kMissingCapability = -32021, kUnknownVersion = -32022;

constexpr double kSilenceSeconds = 3, kLeastStartSeconds = 30;
constexpr double kLongestSeconds = 1e8;  // A much longer time would overflow the clock.
constexpr size_t kMaxPages = 1000, kMaxTools = 5000;

Json ClientInfo() { return {{"name", "splox-node"}, {"version", SPLOX_VERSION}}; }

bool IsHandshake(const Json& version) {
  return version.is_string() && std::ranges::count(kHandshakes, version.get<std::string>()) > 0;
}

Failure NoCommonVersion(const Json& theirs) {
  return {kFailed, "speaks MCP " + DumpJson(theirs).substr(0, 200) + ", and this node " +
                       std::string(std::end(kHandshakes)[-1]) + " to " + kStateless + "."};
}

Json ResultOf(Json reply) {
  if (Member(reply, "result").is_object()) return std::move(reply["result"]);
  const Json& error = Member(reply, "error");
  if (!error.is_object()) throw Failure(kFailed, "sent a reply with neither result nor error.");
  const Json& code = Member(error, "code");
  throw Failure(kFailed, "answered with an error" +
                             (code.is_number() ? " (" + DumpJson(code) + ")" : "") + ": " +
                             TextMember(error, "message"));
}

std::string Header(const std::string& name, const std::string& value) {
  constexpr char kOpening[] = "=?base64?";
  const bool is_safe = !value.starts_with(' ') && !value.ends_with(' ') &&
                       !value.starts_with(kOpening) &&
                       std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; });
  if (value.empty()) return name + ";";  // To libcurl, a bare colon means no header.
  if (is_safe) return name + ": " + value;
  const auto bytes = kj::arrayPtr(value.data(), value.size()).asBytes();
  return name + ": " + kOpening + kj::encodeBase64(bytes).cStr() + "?=";
}

void AddArgumentHeaders(const Json& schema, const Json& value, Headers& headers) {
  if (value.is_object()) {
    for (const auto& member : value.items()) {
      AddArgumentHeaders(Member(Member(schema, "properties"), member.key()), member.value(),
                         headers);
    }
  }
  const std::string& name = TextMember(schema, "x-mcp-header");
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || !std::ranges::all_of(name, fits)) return;
  if (value.is_null() || value.is_structured()) return;
  headers.push_back(
      Header("Mcp-Param-" + name, value.is_string() ? value.get<std::string>() : DumpJson(value)));
}

}  // namespace

Client::Client(Open open, bool is_http, double timeout_seconds)
    : open_(std::move(open)),
      is_http_(is_http),
      call_timeout_(std::min(timeout_seconds, kLongestSeconds)),
      start_timeout_(std::max(call_timeout_, kLeastStartSeconds)),
      transport_(open_()) {}

void Client::LeaveCallsUntimed() { call_timeout_ = kLongestSeconds; }

asio::awaitable<void> Client::Connect() {
  Json probed;
  try {
    const double patience = is_http_ ? start_timeout_ : kSilenceSeconds;
    probed = co_await Probe(patience);
  } catch (const Failure& failure) {
    if (is_http_) throw;
    // Some older servers ignore a request that comes before the handshake, and some exit.
    if (failure.kind == kLost) transport_ = open_();
  }
  if (ChoosesStateless(probed)) co_return;
  Json initialized = co_await Initialize();
  if (probed.is_null() && initialized.contains("error")) {
    // The server may just have been slow to start.
    probed = co_await Probe(start_timeout_);
    if (ChoosesStateless(probed)) co_return;
  }
  co_await Confirm(std::move(initialized));
}

asio::awaitable<Json> Client::Probe(double seconds) {
  version_ = kStateless;
  return Exchange("server/discover", Json::object(), {}, seconds);
}

bool Client::ChoosesStateless(const Json& probed) {
  const Json& error = Member(probed, "error");
  const int64_t code =
      Member(error, "code").is_number_integer() ? error.value("code", int64_t{0}) : 0;
  if (code == kHeaderMismatch || code == kMissingCapability) ResultOf(probed);
  const Json& versions = code == kUnknownVersion
                             ? Member(Member(error, "data"), "supported")
                             : Member(Member(probed, "result"), "supportedVersions");
  if (!versions.is_array()) return false;
  if (std::count(versions.begin(), versions.end(), kStateless) > 0) return true;
  if (std::none_of(versions.begin(), versions.end(), IsHandshake)) throw NoCommonVersion(versions);
  return false;
}

asio::awaitable<Json> Client::Initialize() {
  version_.clear();
  Json params = {{"protocolVersion", kHandshakes[0]},
                 {"capabilities", Json::object()},
                 {"clientInfo", ClientInfo()}};
  return Exchange("initialize", std::move(params), {}, start_timeout_);
}

asio::awaitable<void> Client::Confirm(Json initialized) {
  const Json result = ResultOf(std::move(initialized));
  const Json& version = Member(result, "protocolVersion");
  if (!IsHandshake(version)) throw NoCommonVersion(version);
  version_ = version.get<std::string>();
  Headers none;
  co_await Exchange("notifications/initialized", Json::object(), std::move(none), start_timeout_);
  expired_ = false;
}

asio::awaitable<std::vector<Json>> Client::ListTools() {
  std::vector<Json> tools;
  std::set<std::string> names;
  Json params = Json::object();
  const Headers none;
  for (size_t pages = 0, bytes = 0;
       pages < kMaxPages && tools.size() <= kMaxTools && bytes <= kMaxMessageBytes; ++pages) {
    if (pages > 0 && !params["cursor"].is_string()) co_return tools;
    const Json page = co_await Ask("tools/list", params, none);
    if (!Member(page, "tools").is_array()) throw Failure(kFailed, "sent no list of tools.");
    for (const Json& tool : Member(page, "tools")) {
      const std::string& name = TextMember(tool, "name");
      if (name.empty()) throw Failure(kFailed, "lists a tool without a name.");
      if (names.insert(name).second) tools.push_back(tool);
    }
    bytes += DumpJson(page).size();
    params["cursor"] = Member(page, "nextCursor");
  }
  throw Failure(kFailed, "has a list of tools that passes 1,000 pages, 5,000 tools or 16 MiB.");
}

asio::awaitable<Json> Client::Call(const Json& tool, Json arguments) {
  Headers headers;
  if (stateless()) {
    headers.push_back(Header("Mcp-Name", TextMember(tool, "name")));
    AddArgumentHeaders(Member(tool, "inputSchema"), arguments, headers);
  }
  Json params = {{"name", TextMember(tool, "name")}, {"arguments", std::move(arguments)}};
  return Ask("tools/call", std::move(params), std::move(headers));
}

asio::awaitable<Json> Client::Ask(std::string method, Json params, Headers headers) {
  const double seconds = method == "tools/call" ? call_timeout_ : start_timeout_;
  for (bool is_first = true;; is_first = false) {
    if (expired_) {
      Json initialized = co_await Initialize();
      co_await Confirm(std::move(initialized));
    }
    try {
      Json reply = co_await Exchange(method, params, headers, seconds);
      co_return ResultOf(std::move(reply));
    } catch (const Failure& failure) {
      expired_ = failure.kind == kExpired;
      if (!expired_ || !is_first) throw;
    }
  }
}

asio::awaitable<Json> Client::Exchange(std::string method, Json params, Headers headers,
                                       double seconds) {
  if (stateless()) {
    params["_meta"] = {{"io.modelcontextprotocol/protocolVersion", version_},
                       {"io.modelcontextprotocol/clientCapabilities", Json::object()},
                       {"io.modelcontextprotocol/clientInfo", ClientInfo()}};
    headers.push_back(Header("Mcp-Method", method));
  }
  for (std::string& header : VersionHeader()) headers.push_back(std::move(header));
  Json message = {{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}};
  if (!method.starts_with("notifications/")) message["id"] = ++last_id_;
  const rpc::Deadline deadline =
      std::chrono::steady_clock::now() +
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));

  const auto cancel = [&] {
    // A stateless HTTP request was already cancelled by closing its stream, and the requests that
    // open a connection are never cancelled.
    if (!method.starts_with("tools/") || (stateless() && is_http_)) return;
    transport_->Post({{"jsonrpc", "2.0"},
                      {"method", "notifications/cancelled"},
                      {"params", {{"requestId", message["id"]}}}},
                     VersionHeader());
  };
  try {
    co_return co_await transport_->Send(message, std::move(headers), deadline);
  } catch (const Failure& failure) {
    if (failure.kind == kTimeout) cancel();
    throw;
  } catch (const boost::system::system_error&) {
    cancel();
    throw;
  }
}

Headers Client::VersionHeader() const {
  if (version_.empty()) return {};
  return {Header("MCP-Protocol-Version", version_)};
}

bool Client::stateless() const { return version_ == kStateless; }

}  // namespace splox::loop::mcp
