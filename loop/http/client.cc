#include "loop/http/client.h"

#include <curl/curl.h>

#include <algorithm>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <cstdlib>
#include <list>
#include <unordered_map>

namespace splox::loop {
namespace {

using boost::system::error_code;
using Descriptor = asio::posix::stream_descriptor;

constexpr size_t kMaxBodyBytes = 256 << 20;
constexpr long kConnectSeconds = 30;
constexpr long kIdleConnections = 256;
constexpr auto kRecycleTime = std::chrono::seconds(1);

// The curl program reads these variables, but libcurl does not. A later row wins.
constexpr std::pair<const char*, CURLoption> kTrustVariables[] = {
    {"SSL_CERT_DIR", CURLOPT_CAPATH},
    {"SSL_CERT_FILE", CURLOPT_CAINFO},
    {"CURL_CA_BUNDLE", CURLOPT_CAINFO},
};

constexpr CURLcode kPermanentErrors[] = {
    CURLE_UNSUPPORTED_PROTOCOL,
    CURLE_URL_MALFORMAT,
    CURLE_PEER_FAILED_VERIFICATION,
    CURLE_SSL_CACERT_BADFILE,
};

template <auto kFree>
struct FreeWith {
  void operator()(auto* pointer) const { kFree(pointer); }
};

// One of libcurl's sockets. libcurl closes it.
struct Watch {
  Watch(asio::io_context& io, int fd) : socket(io, fd) {}

  Descriptor socket;
  int wanted = 0;  // CURL_POLL_IN and CURL_POLL_OUT.
  int armed = 0;
};

}  // namespace

class HttpClient::Transfer final : public HttpResponse {
 public:
  Transfer(asio::io_context& io, CURLM* multi, HttpRequest request)
      : multi_(multi), request_(std::move(request)), wakeup_(io.get_executor()) {
    // Without this, libcurl waits for "100 Continue" before it sends a large body.
    request_.headers.emplace_back("Expect:");
    for (const std::string& header : request_.headers) {
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    }
    Set(CURLOPT_URL, request_.url.c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_HTTPHEADER, headers_.get());
    Set(CURLOPT_USERAGENT, "splox-node/" SPLOX_VERSION);
    Set(CURLOPT_POSTFIELDS, request_.body.data());
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    Set(CURLOPT_CUSTOMREQUEST, request_.method);
    Set(CURLOPT_FRESH_CONNECT, long{request_.at_most_once});
    Set(CURLOPT_FORBID_REUSE, long{request_.at_most_once});
    if (request_.bypasses_proxy) Set(CURLOPT_PROXY, "");
    Set(CURLOPT_WRITEFUNCTION, &Receive);
    Set(CURLOPT_WRITEDATA, this);
    Set(CURLOPT_PRIVATE, this);
    Set(CURLOPT_ERRORBUFFER, detail_);
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_NOSIGNAL, 1L);
    // Without this, ending a transfer during a DNS lookup blocks every run until the lookup
    // returns.
    Set(CURLOPT_QUICK_EXIT, 1L);
    for (const auto& [name, option] : kTrustVariables) {
      if (const char* path = getenv(name); path != nullptr && *path != '\0') Set(option, path);
    }
    if (const CURLMcode code = curl_multi_add_handle(multi_, easy_.get()); code != CURLM_OK) {
      throw HttpError(curl_multi_strerror(code), false);
    }
  }

  ~Transfer() override { curl_multi_remove_handle(multi_, easy_.get()); }

  asio::awaitable<std::optional<std::string>> Read(rpc::Deadline deadline) override {
    while (unread_.empty() && !result_) {
      const bool woken = co_await wakeup_.Wait(deadline);
      if (!woken) co_return std::nullopt;
    }
    if (unread_.empty() && result_ != CURLE_OK) throw Failure();
    co_return std::exchange(unread_, {});
  }

  int Status() const override {
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

  std::string Header(const char* name) const override {
    curl_header* header = nullptr;
    const CURLHcode code = curl_easy_header(easy_.get(), name, 0, CURLH_HEADER, -1, &header);
    return code == CURLHE_OK ? header->value : "";
  }

  bool ended() const { return result_.has_value(); }

  void End(CURLcode result) {
    result_ = result;
    wakeup_.Notify();
  }

 private:
  void Set(CURLoption option, auto value) {
    if (const CURLcode code = curl_easy_setopt(easy_.get(), option, value); code != CURLE_OK) {
      throw HttpError(curl_easy_strerror(code), false);
    }
  }

  static size_t Receive(char* bytes, size_t, size_t size, void* transfer) {
    auto& self = *static_cast<Transfer*>(transfer);
    self.received_ += size;
    if (self.received_ > kMaxBodyBytes) return CURL_WRITEFUNC_ERROR;
    self.unread_.append(bytes, size);
    self.wakeup_.Notify();
    return size;
  }

  HttpError Failure() const {
    if (received_ > kMaxBodyBytes) {
      return {"the response is larger than " + std::to_string(kMaxBodyBytes >> 20) + " MiB", false};
    }
    const CURLcode code = result_.value_or(CURLE_OK);
    return {detail_[0] != '\0' ? detail_ : curl_easy_strerror(code),
            std::ranges::count(kPermanentErrors, code) == 0};
  }

  CURLM* multi_;
  HttpRequest request_;
  std::unique_ptr<curl_slist, FreeWith<curl_slist_free_all>> headers_;
  char detail_[CURL_ERROR_SIZE] = {};
  std::unique_ptr<CURL, FreeWith<curl_easy_cleanup>> easy_{curl_easy_init()};
  rpc::Wakeup wakeup_;
  std::string unread_;
  size_t received_ = 0;
  std::optional<CURLcode> result_;
};

class HttpClient::Multi {
 public:
  explicit Multi(asio::io_context& io) : io_(io), timer_(io) {
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &OnSocket);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, &OnTimer);
    curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, kIdleConnections);
  }

  std::unique_ptr<HttpResponse> Send(HttpRequest request) {
    auto transfer = std::make_unique<Transfer>(io_, multi_.get(), std::move(request));
    Act(CURL_SOCKET_TIMEOUT, 0);
    return transfer;
  }

  void Recycle(std::unique_ptr<HttpResponse> response) {
    if (static_cast<Transfer&>(*response).ended()) return;
    const auto entry = leftovers_.emplace(leftovers_.end(), std::move(response),
                                          asio::steady_timer(io_, kRecycleTime));
    entry->second.async_wait([this, entry](error_code error) {
      if (!error) leftovers_.erase(entry);
    });
  }

 private:
  static int OnSocket(CURL*, curl_socket_t fd, int what, void* multi, void*) {
    auto& self = *static_cast<Multi*>(multi);
    if (what == CURL_POLL_REMOVE) {
      if (const auto entry = self.watches_.extract(fd)) {
        entry.mapped()->wanted = 0;
        entry.mapped()->socket.release();
      }
      return 0;
    }
    std::shared_ptr<Watch>& watch = self.watches_[fd];
    if (!watch) watch = std::make_shared<Watch>(self.io_, fd);
    watch->wanted = what;
    self.Arm(watch, CURL_POLL_IN);
    self.Arm(watch, CURL_POLL_OUT);
    return 0;
  }

  static int OnTimer(CURLM*, long milliseconds, void* multi) {
    auto& self = *static_cast<Multi*>(multi);
    self.timer_.cancel();
    if (milliseconds < 0) return 0;
    self.timer_.expires_after(std::chrono::milliseconds(milliseconds));
    self.timer_.async_wait([&self](error_code error) {
      if (!error) self.Act(CURL_SOCKET_TIMEOUT, 0);
    });
    return 0;
  }

  void Arm(const std::shared_ptr<Watch>& watch, int direction) {
    if ((watch->wanted & ~watch->armed & direction) == 0) return;
    watch->armed |= direction;
    const bool in = direction == CURL_POLL_IN;
    const auto ready = [this, watch, direction, in](error_code error) {
      watch->armed &= ~direction;
      if (error || (watch->wanted & direction) == 0) return;
      Act(watch->socket.native_handle(), in ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
      Arm(watch, direction);
    };
    watch->socket.async_wait(in ? Descriptor::wait_read : Descriptor::wait_write, ready);
  }

  void Act(curl_socket_t fd, int events) {
    int count = 0;
    curl_multi_socket_action(multi_.get(), fd, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      void* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      static_cast<Transfer*>(transfer)->End(message->data.result);
    }
  }

  asio::io_context& io_;
  asio::steady_timer timer_;
  std::unordered_map<curl_socket_t, std::shared_ptr<Watch>> watches_;
  // Declared after the members that its callbacks use, and before the transfers that use it, so
  // that they are destroyed in a safe order.
  std::unique_ptr<CURLM, FreeWith<curl_multi_cleanup>> multi_{curl_multi_init()};
  std::list<std::pair<std::unique_ptr<HttpResponse>, asio::steady_timer>> leftovers_;
};

HttpClient::HttpClient(asio::io_context& io) {
  if (const CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    throw HttpError(curl_easy_strerror(code), false);
  }
  multi_ = std::make_unique<Multi>(io);
}

HttpClient::~HttpClient() = default;

std::unique_ptr<HttpResponse> HttpClient::Send(HttpRequest request) {
  return multi_->Send(std::move(request));
}

void HttpClient::Recycle(std::unique_ptr<HttpResponse> response) {
  multi_->Recycle(std::move(response));
}

}  // namespace splox::loop
