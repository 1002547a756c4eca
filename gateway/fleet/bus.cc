#include "gateway/fleet/bus.h"

#include <nats/nats.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <boost/asio/post.hpp>

#include "base/log.h"
#include "base/random.h"
#include "gateway/http/exchange.h"
#include "rpc/wire.h"

namespace splox::gateway::fleet {
namespace {

constexpr int64_t kReconnectMilliseconds = 200, kConnectMilliseconds = 2000;

void Require(natsStatus status, const char* action) {
  if (status == NATS_OK) return;
  const char* detail = nats_GetLastError(nullptr);
  // The detail starts with a place in libnats's source.
  const char* place_ends = detail != nullptr ? strstr(detail, "): ") : nullptr;
  throw Unanswered(std::string("cannot ") + action + ": " +
                   (place_ends != nullptr ? place_ends + 3 : natsStatus_GetText(status)));
}

void SetCredentials(natsOptions* options, rpc::FleetSettings::Reader settings) {
  if (settings.getUser().size() > 0) {
    Require(
        natsOptions_SetUserInfo(options, settings.getUser().cStr(), settings.getPassword().cStr()),
        "use the user");
  }
  if (settings.getToken().size() > 0)
    Require(natsOptions_SetToken(options, settings.getToken().cStr()), "use the token");
  if (const auto text = settings.getCredentials(); text.size() > 0) {
    // libnats reads this file again at each reconnection.
    const int file = memfd_create("credentials", MFD_CLOEXEC);
    kj::FdOutputStream(file).write(text.begin(), text.size());
    Require(natsOptions_SetUserCredentialsFromFiles(options, kj::str("/proc/self/fd/", file).cStr(),
                                                    nullptr),
            "use credentials_file");
  }
}

void SetTls(natsOptions* options, rpc::FleetSettings::Reader settings) {
  bool is_secure = settings.getAuthorities().size() + settings.getCertificate().size() > 0;
  for (const auto url : settings.getUrls()) is_secure |= url.startsWith("tls://");
  if (!is_secure) return;
  Require(natsOptions_SetSecure(options, true), "use TLS");
  if (settings.getAuthorities().size() > 0) {
    Require(natsOptions_SetCATrustedCertificates(options, settings.getAuthorities().cStr()),
            "use ca_file");
  }
  if (settings.getCertificate().size() > 0) {
    Require(natsOptions_SetCertificatesChain(options, settings.getCertificate().cStr(),
                                             settings.getPrivateKey().cStr()),
            "use the certificate");
  }
}

}  // namespace

struct Bus::Connection {
  // Runs on a thread of libnats. The inbox's id is `closure`, or else the end of the subject.
  static void OnMessage(natsConnection*, natsSubscription*, natsMsg* raw, void* closure) {
    const std::unique_ptr<natsMsg, void (*)(natsMsg*)> held(raw, natsMsg_Destroy);
    const char *reply = natsMsg_GetReply(raw), *status = "", *subject = natsMsg_GetSubject(raw);
    if (natsMsgHeader_Get(raw, "Status", &status) != NATS_OK) status = "";
    const uintptr_t id = closure != nullptr ? reinterpret_cast<uintptr_t>(closure)
                                            : strtoull(strrchr(subject, '.') + 1, nullptr, 10);
    Message message{reply != nullptr ? reply : "", "", status};
    if (const int size = natsMsg_GetDataLength(raw); size > 0)
      message.data.assign(natsMsg_GetData(raw), size);
    asio::post(only->io_, [id, message = std::move(message)]() mutable {
      const auto inbox = only->inboxes_.find(id);
      if (inbox == only->inboxes_.end()) return;
      inbox->second->messages_.push_back(std::move(message));
      inbox->second->arrival_.Notify();
    });
  }

  natsSubscription* Subscribe(const std::string& subject, uintptr_t id) const {
    natsSubscription* made = nullptr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an inbox may be gone when its message arrives.
    Require(natsConnection_Subscribe(&made, raw, subject.c_str(), OnMessage,
                                     reinterpret_cast<void*>(id)),
            "subscribe");
    return made;
  }

  static inline Bus* only = nullptr;
  // While libnats reconnects, it holds a lock that even a question about its state waits for.
  static inline std::atomic<bool> is_down = false;
  natsConnection* raw = nullptr;
};

Bus::Bus(asio::io_context& io, rpc::FleetSettings::Reader settings)
    : io_(io), reply_prefix_("_INBOX." + RandomId(12) + ".") {
  natsOptions* options = nullptr;
  Require(natsOptions_Create(&options), "start libnats");
  KJ_DEFER(natsOptions_Destroy(options));
  std::vector<const char*> urls;
  for (const auto url : settings.getUrls()) urls.push_back(url.cStr());
  Require(natsOptions_SetServers(options, urls.data(), static_cast<int>(urls.size())),
          "use the url");
  natsOptions_SetName(options, settings.getName().cStr());
  const auto beat = static_cast<int64_t>(settings.getLeaseSeconds() * 1000 / 8);
  natsOptions_SetTimeout(options, std::min(beat, kConnectMilliseconds));
  natsOptions_SetMaxReconnect(options, -1);
  natsOptions_SetReconnectWait(options, kReconnectMilliseconds);
  natsOptions_SetPingInterval(options, beat);
  natsOptions_SetWriteDeadline(options, std::min(2 * beat, kConnectMilliseconds));
  natsOptions_SetDisconnectedCB(
      options, [](natsConnection*, void*) { Connection::is_down = true; }, nullptr);
  natsOptions_SetReconnectedCB(
      options, [](natsConnection*, void*) { Connection::is_down = false; }, nullptr);
  natsOptions_SetSendAsap(options, true);
  natsOptions_UseGlobalMessageDelivery(options, true);
  // libnats closes the connection if, for example, the credentials are refused. The supervisor then
  // starts a new gateway, which reads them again.
  natsOptions_SetClosedCB(
      options,
      [](natsConnection*, void*) {
        if (Connection::only != nullptr) _exit(EXIT_FAILURE);
      },
      nullptr);
  SetCredentials(options, settings);
  SetTls(options, settings);
  Connection made;
  Require(natsConnection_Connect(&made.raw, options), "connect to NATS at the url of [fleet]");
  connection_ = new Connection(made);
  Connection::is_down = false;
  Connection::only = this;
  connection_->Subscribe(reply_prefix_ + "*", 0);
}

void Bus::Publish(const std::string& subject, const std::string& data, const std::string& reply,
                  const Header& header) {
  natsMsg* raw = nullptr;
  Require(natsMsg_Create(&raw, subject.c_str(), reply.empty() ? nullptr : reply.c_str(),
                         data.data(), static_cast<int>(data.size())),
          "make a message");
  KJ_DEFER(natsMsg_Destroy(raw));
  if (header.name != nullptr) natsMsgHeader_Set(raw, header.name, header.value.c_str());
  // Fail instead of buffering: a message that is sent late would only mislead its receiver.
  if (Connection::is_down) throw Unanswered("the connection to NATS is down");
  Require(natsConnection_PublishMsg(connection_->raw, raw), "send to NATS");
}

asio::awaitable<std::string> Bus::Request(std::string subject, std::string data, Duration patience,
                                          Header header) {
  Inbox inbox(*this, Inbox::For::kReply);
  Publish(subject, data, inbox.subject(), header);
  std::optional<Message> answer = co_await inbox.Next(In(patience));
  if (!answer) throw Unanswered("NATS gave no answer in time");
  if (!answer->status.empty())
    throw Unanswered("nothing in NATS answers " + subject + ". Is JetStream on?");
  co_return std::move(answer->data);
}

Inbox::Inbox(Bus& bus, For purpose, const std::string& subject)
    : bus_(bus), id_(++bus.last_inbox_), subject_(subject), arrival_(bus.io_.get_executor()) {
  if (subject_.empty())
    subject_ = bus.reply_prefix_ + (purpose == For::kReply ? "" : "own.") + std::to_string(id_);
  if (purpose == For::kDeliveries) subscription_ = bus.connection_->Subscribe(subject_, id_);
  bus.inboxes_[id_] = this;
}

Inbox::~Inbox() {
  bus_.inboxes_.erase(id_);
  natsSubscription_Destroy(static_cast<natsSubscription*>(subscription_));
}

asio::awaitable<std::optional<Message>> Inbox::Next(rpc::Deadline deadline) {
  while (messages_.empty()) {
    const bool has_come = co_await arrival_.Wait(deadline);
    if (!has_come) co_return std::nullopt;
  }
  Message first = std::move(messages_.front());
  messages_.pop_front();
  co_return first;
}

asio::awaitable<void> Sleep(Duration time) {
  rpc::Wakeup never(co_await asio::this_coro::executor);
  co_await never.Wait(In(time));
}

void Background(asio::io_context& io, asio::awaitable<void> work) {
  rpc::Spawn(io, std::move(work)).detach([](kj::Exception&& failure) {
    log::Warning("fleet: ", ReasonOf(failure));
  });
}

std::string CurrentErrorText() { return CurrentHttpError().what(); }

}  // namespace splox::gateway::fleet
