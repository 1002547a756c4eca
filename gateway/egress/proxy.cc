#include "gateway/egress/proxy.h"

#include <netinet/in.h>

#include "gateway/egress/upstream.h"
#include "gateway/egress/web_socket.h"
#include "gateway/http/pump.h"

namespace splox::gateway {
namespace {

using Kind = MessageReader::Kind;
using Use = Upstream::Use;

constexpr uint16_t kHttpPort = 80, kHttpsPort = 443;
constexpr int kSwitchingProtocols = 101;
constexpr std::chrono::seconds kLingerTime(2);

// Many clients show only the status line of a proxy's answer, so the reason stands there too.
std::string ResponseFor(const Rejection& rejection) {
  const std::string why = std::string("splox-node: ") + rejection.what();
  const Head head{.status = rejection.status,
                  .reason = why,
                  .fields = {{"Content-Type", "text/plain"},
                             {"Content-Length", std::to_string(why.size() + 1)},
                             {"Connection", "close"}}};
  return head.Text() + why + "\n";
}

// Where the client meant to connect, if the sandbox's firewall has redirected it from a stand-in.
std::optional<sockaddr_in> RedirectedFrom(int connection) {
  constexpr int kOriginalDestination =
      80;  // SO_ORIGINAL_DST, whose header clashes with the C library's.
  sockaddr_in meant{};
  socklen_t size = sizeof meant;
  if (getsockopt(connection, IPPROTO_IP, kOriginalDestination, &meant, &size) < 0)
    return std::nullopt;
  return ntohl(meant.sin_addr.s_addr) == INADDR_LOOPBACK ? std::nullopt : std::optional(meant);
}

class ProxyClient {
 public:
  ProxyClient(asio::io_context& io, kj::AutoCloseFd connection, rpc::Gate::Client gate,
              NameLookups lookups, kj::Own<kj::PromiseFulfiller<void>> cut)
      : client_(io.get_executor(), std::move(connection)),
        gate_(kj::mv(gate)),
        lookups_(std::move(lookups)),
        cut_(kj::mv(cut)) {
    ResetOnClose(true);
  }
  ~ProxyClient() noexcept = default;

  // A lookup cannot be cancelled, so it counts as a connection until it has ended.
  kj::Promise<void> WhenAbandoned() {
    return client_.WhenBroken().then([this] { return std::exchange(reached_, kj::READY_NOW); });
  }

  static asio::awaitable<void> Run(std::shared_ptr<ProxyClient> self) {
    std::string last_words;
    try {
      co_await self->Serve();
    } catch (const Rejection& rejection) {
      if (self->is_redirected_ && !self->intercepted_)
        co_return;  // Its protocol is unknown, so it gets a reset.
      last_words = ResponseFor(rejection);
    }
    self->upstream_ = nullptr;
    co_await self->client_.Write(last_words);
    co_await self->Linger();
  }

 private:
  asio::awaitable<void> Serve() {
    bool goes_on = true;
    if (const auto meant = RedirectedFrom(client_.fd()))
      goes_on = co_await TunnelFromStandIn(*meant);
    while (goes_on) {
      std::optional<Head> request = co_await ReadRequest();
      if (!request) co_return;
      if (request->method == "CONNECT" && !intercepted_) {
        Destination destination = Destination::Parse(request->target, 0);
        destination.for_caller = request->Get("Splox-For") == "caller";
        goes_on = co_await Tunnel(std::move(destination));
      } else {
        goes_on = co_await Forward(*request);
      }
    }
  }

  asio::awaitable<std::optional<Head>> ReadRequest() {
    try {
      co_return co_await requests_.ReadHead(Kind::kRequest);
    } catch (const std::runtime_error& failure) {
      throw Rejection(400, std::string("the request is not HTTP/1: ") + failure.what());
    }
  }

  asio::awaitable<void> Reach(Destination destination, Use use) {
    upstream_ = nullptr;
    auto reaching = kj::newPromiseAndFulfiller<void>();  // Settles when it goes out of scope.
    reached_ = reaching.promise.catch_([](kj::Exception&&) {});
    const std::function<void()> cut = [this] { cut_->fulfill(); };
    upstream_ = co_await Upstream::Open(gate_, lookups_, std::move(destination), use, cut);
  }

  asio::awaitable<bool> TunnelFromStandIn(sockaddr_in meant) {
    is_redirected_ = true;
    auto request = gate_.nameOfRequest();
    request.setAddress(ntohl(meant.sin_addr.s_addr));
    const auto answer = co_await rpc::Await(request.send());
    if (answer.getName().size() == 0) throw Rejection(403, "the address stands for no name");
    Destination destination{answer.getName(), ntohs(meant.sin_port)};
    co_return co_await Tunnel(std::move(destination));
  }

  // Returns true if the proxy is to read further requests from inside the client's TLS.
  asio::awaitable<bool> Tunnel(Destination destination) {
    co_await Reach(destination, Use::kTunnel);
    if (!is_redirected_) co_await client_.Write("HTTP/1.1 200 Connection established\r\n\r\n");
    if (upstream_->use == Use::kTunnel) {
      co_await JoinUpstream(false);
      co_return false;
    }
    if (!requests_.TakeUnread().empty()) throw std::runtime_error("TLS began before the answer");
    co_await client_.Secure(TlsToClient(upstream_->identity));
    intercepted_ = std::move(destination);
    co_return true;
  }

  asio::awaitable<void> JoinUpstream(bool is_web_socket) {
    Stream& host = *upstream_->stream;
    const std::string outgoing = requests_.TakeUnread();
    const std::string incoming = upstream_->responses->TakeUnread();
    co_await host.Write(outgoing);
    if (is_web_socket && !upstream_->secrets.empty()) {
      auto masking = PumpMaskedFrames(host, incoming, client_, upstream_->secrets);
      co_return co_await Both(PumpAndEnd(client_, host), std::move(masking));
    }
    co_await client_.Write(incoming);
    co_await Join(client_, host);
  }

  // Reduces the request's target to a path, and returns the destination.
  std::pair<Destination, Use> TakeDestination(Head& request) const {
    std::string& target = request.target;
    if (intercepted_) {
      if (!target.starts_with('/') && target != "*") throw Rejection(400, "the target is no path");
      return {*intercepted_, Use::kHttps};
    }
    const bool is_secure = target.starts_with("https://");
    if (!is_secure && !target.starts_with("http://")) {
      throw Rejection(400, "this is the sandbox's proxy, which takes CONNECT and http(s):// URLs");
    }
    const size_t start = target.find("//") + 2;
    const size_t end = std::min(target.find_first_of("/?#", start), target.size());
    const std::string authority = target.substr(start, end - start);
    target.erase(0, end);
    if (!target.starts_with('/')) target.insert(0, "/");
    return {Destination::Parse(authority.substr(authority.rfind('@') + 1),
                               is_secure ? kHttpsPort : kHttpPort),
            is_secure ? Use::kHttps : Use::kHttp};
  }

  // Returns whether another request may follow.
  asio::awaitable<bool> Forward(Head request) {
    const std::pair<Destination, Use> way = TakeDestination(request);
    const bool reuses = upstream_ && upstream_->destination == way.first &&
                        upstream_->use == way.second && upstream_->stream->IsSilent();
    if (!reuses) co_await Reach(way.first, way.second);
    std::string authority = way.first.Text();
    if (way.first.port == (way.second == Use::kHttps ? kHttpsPort : kHttpPort)) {
      authority.erase(authority.rfind(':'));
    }
    upstream_->Address(request, authority);

    // Send and receive at the same time: a server may answer before it has the body, and a client
    // may wait for that answer.
    bool sent_whole = false;
    std::optional<Head> response;
    co_await Both(Send(request, sent_whole), Receive(request, response));
    // If a reused connection ends without an answer, just close ours too. Clients then try again.
    if (!response && !reuses)
      throw Rejection(502, authority + " gave no HTTP answer" + bad_answer_);
    if (!response) co_return false;
    if (response->status != kSwitchingProtocols) {
      co_return sent_whole&& request.keep_alive && response->keep_alive;
    }
    co_await JoinUpstream(IsForWebSocket(*response));
    co_return false;
  }

  asio::awaitable<void> Send(const Head& request, bool& sent_whole) {
    const std::string head = request.Text();
    const Substitution none;
    try {
      co_await upstream_->stream->Write(head);
      co_await requests_.CopyBody(*upstream_->stream, none);
      sent_whole = true;
    } catch (const std::runtime_error&) {
      upstream_->stream->EndOutput();  // The server's answer may say why the write failed.
    }
  }

  asio::awaitable<void> Receive(const Head& request, std::optional<Head>& response) {
    const Kind kind = request.method == "HEAD" ? Kind::kResponseWithoutBody : Kind::kResponse;
    do {
      response.reset();
      try {
        response = co_await upstream_->responses->ReadHead(kind);
      } catch (const std::runtime_error& failure) {
        bad_answer_ = std::string(": ") + failure.what();
        co_return;
      }
      if (!response) co_return;
      std::string head = response->Text();
      upstream_->secrets.Mask(head);
      co_await client_.Write(head);
    } while (response->status < 200 && response->status != kSwitchingProtocols);
    co_await upstream_->responses->CopyBody(client_, upstream_->secrets);
    if (!response->keep_alive && response->status != kSwitchingProtocols) {
      ResetOnClose(false);
      client_.EndOutput();
    }
  }

  // Makes closing send a TCP reset. Otherwise a download that is cut short could look complete.
  void ResetOnClose(bool resets) {
    const linger setting{resets, 0};
    setsockopt(client_.fd(), SOL_SOCKET, SO_LINGER, &setting, sizeof setting);
  }

  // Closing with unread input would reset the connection, and the client would lose our answer.
  asio::awaitable<void> Linger() {
    ResetOnClose(false);
    client_.EndOutput();
    char unwanted[4096];
    for (const rpc::Deadline deadline = In(kLingerTime); In({}) < deadline;) {
      co_await client_.Readable(deadline);
      if (recv(client_.fd(), unwanted, sizeof unwanted, 0) <= 0) break;
    }
  }

  Stream client_;
  MessageReader requests_{client_};
  rpc::Gate::Client gate_;
  NameLookups lookups_;
  kj::Own<kj::PromiseFulfiller<void>> cut_;
  std::unique_ptr<Upstream> upstream_;
  kj::Promise<void> reached_ = kj::READY_NOW;
  std::string bad_answer_;
  bool is_redirected_ = false;  // The client does not know that it talks to a proxy.
  // Set while the proxy decrypts a tunnel. The client believes that its TLS ends at this host.
  std::optional<Destination> intercepted_;
};

}  // namespace

kj::Promise<void> ServeProxyClient(asio::io_context& io, kj::AutoCloseFd connection,
                                   rpc::Gate::Client gate, NameLookups lookups) {
  auto cut = kj::newPromiseAndFulfiller<void>();
  auto client = std::make_shared<ProxyClient>(io, std::move(connection), kj::mv(gate),
                                              std::move(lookups), kj::mv(cut.fulfiller));
  auto ended_early = client->WhenAbandoned().exclusiveJoin(kj::mv(cut.promise));
  return rpc::Spawn(io, ProxyClient::Run(client))
      .exclusiveJoin(kj::mv(ended_early))
      .attach(std::shared_ptr(client));
}

}  // namespace splox::gateway
