#include "loop/providers/server_facts.h"

#include <kj/encoding.h>

#include <algorithm>
#include <charconv>

#include "base/ascii.h"
#include "loop/json.h"
#include "loop/providers/pieces.h"

namespace splox::loop {
namespace {

constexpr size_t kMaxInquiryBytes = 8 << 20;

// Sends requests to the paths of one server.
class Inquiry {
 public:
  Inquiry(HttpClient& http, const Provider& provider) : http_(http), provider_(provider) {}

  // `path` is below the base URL.
  asio::awaitable<Json> Get(std::string_view path) { return Send(Url(path, false), ""); }

  // `path` is below what comes before the base URL's "/v1". With a body, the request is a POST.
  asio::awaitable<Json> AtRoot(std::string_view path, std::string body = "") {
    return Send(Url(path, true), std::move(body));
  }

 private:
  std::string Url(std::string_view path, bool at_root) const {
    std::string_view base = provider_.base_url;
    base = base.substr(0, base.find('?'));
    while (base.ends_with('/')) base.remove_suffix(1);
    if (at_root && base.ends_with("/v1")) base.remove_suffix(3);
    return std::string(base).append(path);
  }

  // Null unless the server answers with JSON, and in time.
  asio::awaitable<Json> Send(std::string url, std::string body) {
    if (std::chrono::steady_clock::now() >= deadline_) co_return nullptr;
    HttpRequest request{std::move(url), {"Content-Type: application/json"}, std::move(body)};
    request.bypasses_proxy = IsLocalServerOnLoopback(provider_);
    if (request.body.empty()) request.method = "GET";
    if (!provider_.api_key.empty()) {
      request.headers.push_back("Authorization: Bearer " + provider_.api_key);
    }
    try {
      const std::unique_ptr<HttpResponse> response = http_.Send(std::move(request));
      std::string text;
      while (text.size() <= kMaxInquiryBytes && std::chrono::steady_clock::now() < deadline_) {
        const std::optional<std::string> bytes = co_await response->Read(deadline_);
        if (!bytes || response->Status() != 200) break;
        if (bytes->empty()) co_return ParseJsonOrNull(text);
        text += *bytes;
      }
    } catch (const HttpError&) {
      // The request for a reply fails in the same way, and reports it.
      co_return nullptr;
    }
    co_return nullptr;
  }

  HttpClient& http_;
  const Provider& provider_;
  rpc::Deadline deadline_ = std::chrono::steady_clock::now() + kLongestInquiry;
};

// Null if no object of the list has that name under `key`.
const Json& FindNamed(const Json& list, std::string_view key, std::string_view name) {
  static const Json kNone;
  const std::string wanted = Lowercase(name);
  const auto found = std::find_if(list.begin(), list.end(), [&](const Json& entry) {
    return Lowercase(TextMember(entry, key)) == wanted;
  });
  return found == list.end() ? kNone : *found;
}

std::optional<bool> FlagIfGiven(const Json& flag) {
  return flag.is_boolean() ? std::optional(flag.get<bool>()) : std::nullopt;
}

std::optional<bool> HoldsIfGiven(const Json& list, const char* word) {
  if (!list.is_array()) return std::nullopt;
  return std::find(list.begin(), list.end(), word) != list.end();
}

// Only a loaded model has a window. What /api/show calls context_length is the largest possible.
asio::awaitable<ServerFacts> AskOllama(Inquiry& server, const std::string& model) {
  const bool has_tag = model.find(':', model.rfind('/') + 1) != std::string::npos;
  const Json loaded = co_await server.AtRoot("/api/ps");
  ServerFacts facts;
  ReadCount(FindNamed(Member(loaded, "models"), "name", has_tag ? model : model + ":latest"),
            "context_length", facts.context_tokens);
  if (loaded.is_null()) co_return facts;
  const std::string question = DumpJson({{"model", model}});
  const Json shown = co_await server.AtRoot("/api/show", question);
  facts.sees_images = HoldsIfGiven(Member(shown, "capabilities"), "vision");
  co_return facts;
}

asio::awaitable<ServerFacts> AskLlamaCpp(Inquiry& server, const std::string& model) {
  Json props = co_await server.AtRoot("/props");
  if (TextMember(props, "role") == "router") {
    const std::string name =
        kj::encodeUriComponent(kj::arrayPtr(model.data(), model.size())).cStr();
    props = co_await server.AtRoot("/props?autoload=false&model=" + name);
  }
  ServerFacts facts{.sees_images = FlagIfGiven(Member(Member(props, "modalities"), "vision"))};
  ReadCount(Member(props, "default_generation_settings"), "n_ctx", facts.context_tokens);
  co_return facts;
}

asio::awaitable<ServerFacts> AskVllm(Inquiry& server, const std::string& model) {
  const Json listed = co_await server.Get("/models");
  ServerFacts facts;
  ReadCount(FindNamed(Member(listed, "data"), "id", model), "max_model_len", facts.context_tokens);
  co_return facts;
}

asio::awaitable<ServerFacts> AskLmStudio(Inquiry& server, const std::string& model) {
  const Json listed = co_await server.AtRoot("/api/v1/models");
  ServerFacts facts;
  for (const Json& entry : Member(listed, "models")) {
    const Json& instance = FindNamed(Member(entry, "loaded_instances"), "id", model);
    if (instance.is_null() && TextMember(entry, "key") != model) continue;
    ReadCount(Member(instance, "config"), "context_length", facts.context_tokens);
    facts.sees_images = FlagIfGiven(Member(Member(entry, "capabilities"), "vision"));
  }
  co_return facts;
}

// OpenRouter gives the price of one token, as text. It gives -1 for a price that varies.
std::optional<double> OpenRouterPrice(const Json& pricing, std::string_view key) {
  const std::string& text = TextMember(pricing, key);
  double price = -1;
  std::from_chars(text.data(), text.data() + text.size(), price);
  return price >= 0 && price < 1 ? std::optional(price * 1e6) : std::nullopt;
}

std::optional<Prices> OpenRouterPrices(const Json& pricing) {
  const auto input = OpenRouterPrice(pricing, "prompt");
  const auto output = OpenRouterPrice(pricing, "completion");
  if (!input || !output) return std::nullopt;
  const double write = OpenRouterPrice(pricing, "input_cache_write").value_or(*input);
  return Prices{*input, *output, OpenRouterPrice(pricing, "input_cache_read").value_or(*input),
                write, OpenRouterPrice(pricing, "input_cache_write_1h").value_or(write)};
}

asio::awaitable<FactsByModel> AskOpenRouter(Inquiry& server) {
  const Json listed = co_await server.Get("/models");
  FactsByModel all;
  for (const Json& entry : Member(listed, "data")) {
    ServerFacts& facts = all[TextMember(entry, "id")];
    ReadCount(entry, "context_length", facts.context_tokens);
    facts.sees_images =
        HoldsIfGiven(Member(Member(entry, "architecture"), "input_modalities"), "image");
    facts.prices = OpenRouterPrices(Member(entry, "pricing"));
  }
  co_return all;
}

}  // namespace

asio::awaitable<FactsByModel> AskServerForFacts(HttpClient& http, const Provider& provider,
                                                ServerKind kind, const std::string& model) {
  Inquiry server(http, provider);
  if (kind == ServerKind::kOpenRouter) co_return co_await AskOpenRouter(server);
  ServerFacts facts;
  if (kind == ServerKind::kOllama) facts = co_await AskOllama(server, model);
  if (kind == ServerKind::kLlamaCpp) facts = co_await AskLlamaCpp(server, model);
  if (kind == ServerKind::kVllm) facts = co_await AskVllm(server, model);
  if (kind == ServerKind::kLmStudio) facts = co_await AskLmStudio(server, model);
  co_return FactsByModel{{model, facts}};
}

}  // namespace splox::loop
