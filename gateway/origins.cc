#include "gateway/origins.h"

namespace splox::gateway {
namespace {

// This policy omits allow-same-origin, which is what gives a page an opaque origin.
constexpr char kConfinement[] =
    "sandbox allow-scripts allow-forms allow-modals allow-popups allow-popups-to-escape-sandbox "
    "allow-downloads allow-pointer-lock";

// A browser applies these headers to the origin in the URL, even for a confined page. For example,
// it answers a challenge with the password that another share of that origin was given.
constexpr std::string_view kOriginWideFields[] = {"Set-Cookie", "Clear-Site-Data",
                                                  "WWW-Authenticate", "Alt-Svc", "NEL"};

std::string_view WithoutPort(std::string_view host) {
  return host.ends_with(']') ? host : host.substr(0, host.rfind(':'));
}

bool IsFromConfinedPage(const Head& request) { return request.Get("Origin") == "null"; }

}  // namespace

std::string_view LocalNameIn(std::string_view host) {
  const std::string_view name = host.substr(0, host.find_first_of(".:"));
  return WithoutPort(host) == std::string(name) + ".localhost" ? name : "";
}

std::string LocalOriginFor(const Head& request, const std::string& name) {
  const std::string& host = request.Get("Host");
  const std::string_view machine = WithoutPort(host);
  const bool is_loopback = machine == "127.0.0.1" || machine == "[::1]" || machine == "localhost";
  if (!is_loopback || request.Get("Sec-Fetch-Mode") != "navigate") return "";
  return "http://" + name + ".localhost" + host.substr(machine.size());
}

void ConfineRequest(Head& request) {
  request.Remove("Cookie");
  if (IsFromConfinedPage(request)) request.Set("Origin", "http://" + request.Get("Host"));
}

void ConfineResponse(const Head& request, Head& response) {
  for (const std::string_view name : kOriginWideFields) response.Remove(name);
  response.fields.emplace_back("Content-Security-Policy", kConfinement);
  if (!IsFromConfinedPage(request)) return;
  // Any origin may read the response. No cookies are involved, and whoever sends this request knows
  // the URL, which is the only credential.
  response.Set("Access-Control-Allow-Origin", "*");
  response.Set("Access-Control-Expose-Headers", "*");
}

bool IsConfinedPreflight(const Head& request) {
  return request.method == "OPTIONS" && IsFromConfinedPage(request) &&
         !request.Get("Access-Control-Request-Method").empty();
}

asio::awaitable<void> AnswerConfinedPreflight(Exchange& exchange) {
  exchange.AddHeader("Access-Control-Allow-Origin", "*");
  exchange.AddHeader("Access-Control-Allow-Methods", "*");
  exchange.AddHeader("Access-Control-Allow-Headers", "*, Authorization");
  co_await exchange.Reply(204, Json());
}

}  // namespace splox::gateway
