#include "gateway/shared_ports.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/experimental/awaitable_operators.hpp>

#include "gateway/downloads.h"
#include "gateway/http/pump.h"
#include "gateway/origins.h"

namespace splox::gateway {
namespace {

constexpr size_t kTokenDigits = 32;
constexpr std::chrono::seconds kPortConnectTime(10);

// The token that a path starts with, or empty.
std::string TokenIn(std::string_view path) {
  const std::string_view first = path.substr(0, path.find_first_of("/?", 1));
  const bool fits = first.size() == 1 + kTokenDigits && first[0] == '/' &&
                    first.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
  return fits ? std::string(first.substr(1)) : "";
}

asio::awaitable<std::unique_ptr<Stream>> ConnectInside(asio::io_context& io, int hand_over,
                                                       uint16_t port) {
  Stream from_init(io.get_executor(), kj::AutoCloseFd(dup(hand_over)));
  co_await from_init.Readable(In(kPortConnectTime));
  std::vector<kj::AutoCloseFd> sockets;
  char frame[4];
  rpc::ReceiveWithDescriptors(from_init.fd(), frame, sockets);
  const sockaddr_in four{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 six{
      .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  for (size_t i = 0; i < sockets.size(); ++i) {
    auto stream = std::make_unique<Stream>(io.get_executor(), std::move(sockets[i]));
    const void* address = i == 0 ? static_cast<const void*>(&four) : &six;
    const int begun = connect(stream->fd(), static_cast<const sockaddr*>(address),
                              i == 0 ? sizeof four : sizeof six);
    if (begun < 0 && errno != EINPROGRESS) continue;
    const bool in_time = co_await stream->Writable(In(kPortConnectTime));
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(stream->fd(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (in_time && error == 0) co_return stream;
  }
  throw HttpError(502, "nothing in the sandbox listens on port " + std::to_string(port) + ".");
}

class PortRelay {
 public:
  PortRelay(Exchange& exchange, Stream& server, const PortRequest& request, uint16_t port)
      : exchange_(exchange),
        client_(exchange.stream()),
        server_(server),
        responses_(server),
        request_(request),
        port_(port) {}

  asio::awaitable<void> Run() {
    using asio::experimental::awaitable_operators::operator||;
    co_await server_.Write(HeadForServer().Text());
    // A server may answer before it has read the body, or without reading it.
    auto sending = SendBody();
    auto answering = Answer();
    co_await (std::move(sending) || std::move(answering));
    if (failure_) throw *failure_;
    if (exchange_.status() != 101) co_return;
    client_.LimitWaits(Stream::kForever);
    co_await server_.Write(exchange_.reader().TakeUnread());
    co_await client_.Write(responses_.TakeUnread());
    co_await Join(client_, server_);
  }

 private:
  // Rewrites the head for the server in the sandbox. Development servers answer only to their own
  // host name.
  Head HeadForServer() const {
    Head head = exchange_.head();
    const std::string scheme = client_.is_secure() ? "https" : "http";
    const std::string host = head.Get("Host"), own = "localhost:" + std::to_string(port_);
    head.target.erase(0, request_.prefix.size());
    head.Set("Host", own);
    if (head.Get("Origin").ends_with("//" + host)) head.Set("Origin", "http://" + own);
    if (!request_.has_own_origin) ConfineRequest(head);
    head.Set("X-Forwarded-Host", host);
    head.Set("X-Forwarded-Proto", scheme);
    head.Remove("X-Forwarded-Prefix");
    if (!request_.prefix.empty()) head.Set("X-Forwarded-Prefix", request_.prefix);
    if (head.Get("Upgrade").empty()) head.Set("Connection", "close");
    return head;
  }

  void MakeOutward(Head& head) const {
    const std::string own = "http://localhost:" + std::to_string(port_);
    std::string location = head.Get("Location");
    if (location.starts_with(own + "/")) location.erase(0, own.size());
    if (location.starts_with('/') && !location.starts_with("//")) {
      head.Set("Location",
               TokenIn(location) == request_.token ? location : request_.prefix + location);
    }
    // The first line keeps the token from leaking to other sites. The second keeps a service worker
    // from controlling other shares.
    head.Set("Referrer-Policy", "same-origin");
    head.Remove("Service-Worker-Allowed");
  }

  // Returns only if the client fails or leaves.
  asio::awaitable<void> SendBody() {
    try {
      co_await exchange_.reader().CopyBody(server_, no_secrets_);
      has_sent_all_ = true;
    } catch (const std::exception&) {
      if (!client_.IsSilent() && !exchange_.has_begun() && server_.IsSilent()) co_return;
    }
    co_await rpc::Await(client_.WhenHungUp());
  }

  asio::awaitable<void> Answer() {
    const auto kind = exchange_.head().method == "HEAD" ? MessageReader::Kind::kResponseWithoutBody
                                                        : MessageReader::Kind::kResponse;
    try {
      std::optional<Head> head;
      for (bool is_final = false; !is_final;) {
        head = co_await responses_.ReadHead(kind);
        if (!head) throw std::runtime_error("it closed the connection");
        is_final = head->status >= 200 || head->status == 101;
        if (!request_.has_own_origin) ConfineResponse(exchange_.head(), *head);
        if (!is_final) co_await client_.Write(head->Text());
      }
      const bool has_end = responses_.IsDone() || !head->Get("Content-Length").empty() ||
                           head->Get("Transfer-Encoding") == "chunked";
      const bool is_reusable =
          has_end && has_sent_all_ && exchange_.head().keep_alive && head->status != 101;
      MakeOutward(*head);
      if (head->status != 101) head->Set("Connection", is_reusable ? "keep-alive" : "close");
      exchange_.NoteRelayed(head->status, is_reusable);
      co_await client_.Write(head->Text());
      co_await responses_.CopyBody(client_, no_secrets_);
      failure_.reset();
    } catch (const std::exception& error) {
      failure_.emplace(502, std::string("the sandbox's server failed: ") + error.what());
    }
  }

  Exchange& exchange_;
  Stream& client_;
  Stream& server_;
  MessageReader responses_;
  const PortRequest& request_;
  const uint16_t port_;
  const Substitution no_secrets_;
  bool has_sent_all_ = false;
  std::optional<HttpError> failure_{std::in_place, 499, "the client has left"};
};

}  // namespace

PortRequest ReadPortRequest(const Exchange& exchange, const std::string& domain, bool local_names) {
  const std::string &host = exchange.Header("Host"), &target = exchange.head().target;
  if (!target.starts_with('/')) throw HttpError(400, "the request's target is no path.");
  if (!domain.empty()) return {.token = host.substr(0, host.find('.')), .has_own_origin = true};
  if (const std::string token = TokenIn("/" + std::string(LocalNameIn(host))); !token.empty()) {
    // A link that was made for URLs with the token in the path has the token twice.
    const std::string prefix = "/" + token;
    return {.token = token,
            .prefix = target.starts_with(prefix + "/") ? prefix : "",
            .has_own_origin = true};
  }
  if (const std::string token = TokenIn(target); !token.empty()) {
    const std::string prefix = "/" + token, rest = target.substr(prefix.size());
    return {.token = token,
            .prefix = prefix,
            .redirect = rest.starts_with('/') ? "" : prefix + "/" + rest,
            .own_origin = local_names ? LocalOriginFor(exchange.head(), token) : ""};
  }
  // A page has linked to an absolute path.
  const std::string& referrer = exchange.Header("Referer");
  const size_t path = std::min(referrer.find('/', std::size("https://")), referrer.size());
  const std::string token = TokenIn(std::string_view(referrer).substr(path));
  return {.redirect = token.empty() ? "" : "/" + token + target};
}

asio::awaitable<void> RelayToPort(asio::io_context& io, Exchange& exchange,
                                  rpc::Ports::Client ports, PortRequest request) {
  auto open = ports.openRequest();
  open.setToken(AsText(request.token));
  std::optional<capnp::Response<rpc::Ports::OpenResults>> opened;
  try {
    opened.emplace(co_await rpc::Await(open.send()));
  } catch (const kj::Exception&) {
    throw HttpError(502, "the sandbox is not running.");
  }
  if (opened->getPort() == 0) co_return co_await AnswerDownload(exchange, ports, request.token);
  exchange.AssignTo(FromWire(opened->getTenant()));
  if (!request.own_origin.empty()) {
    exchange.AddHeader("Location",
                       request.own_origin + exchange.head().target.substr(request.prefix.size()));
    co_return co_await exchange.Reply(307, Json());
  }
  if (!request.has_own_origin && IsConfinedPreflight(exchange.head())) {
    co_return co_await AnswerConfinedPreflight(exchange);
  }
  auto hand_over = opened->getHandOver();
  const kj::Maybe<int> fd = co_await rpc::Await(hand_over.getFd());
  const auto server = co_await ConnectInside(io, fd.orDefault(-1), opened->getPort());
  const auto cut = [&](auto&&) {
    for (const int socket : {exchange.stream().fd(), server->fd()}) shutdown(socket, SHUT_RDWR);
  };
  const auto watching =
      opened->getLease().watchRequest().send().then(cut).eagerlyEvaluate([](kj::Exception&&) {});
  PortRelay relay(exchange, *server, request, opened->getPort());
  co_await relay.Run();
}

}  // namespace splox::gateway
