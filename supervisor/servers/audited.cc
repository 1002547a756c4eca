#include "supervisor/servers/audited.h"

namespace splox {

constexpr size_t kMostCalls = 4096, kMostObjects = 16384;

Auditor::Auditor(Site& site, ClientPtr client, Sandbox* sandbox)
    : site_(site), client_(std::move(client)), subject_(sandbox) {
  if (client_->limited && client_->objects >= kMostObjects) {
    FailForNow("a connection holds at most 16384 sandboxes, runs and processes. Drop some.");
  }
  ++client_->objects;
}

Auditor::~Auditor() { --client_->objects; }

kj::Promise<void> Auditor::Oversee(capnp::InterfaceSchema interface, uint16_t method,
                                   std::string about,
                                   kj::FunctionParam<kj::Promise<void>()> dispatch) {
  auto counted = kj::defer([client = client_] { --client->calls; });
  const bool too_many = ++client_->calls > kMostCalls && client_->limited;
  auto done = kj::evalNow([&] {
    if (too_many) FailForNow("a connection has at most 4096 calls in progress. Wait for some.");
    return dispatch();
  });
  auto record = [this, interface, method, about = std::move(about)](kj::Exception&& refusal) {
    if (refusal.getType() == kj::Exception::Type::DISCONNECTED)
      return kj::Promise<void>(kj::mv(refusal));
    const auto methods = interface.getMethods();
    AuditEntry entry =
        Entry(method < methods.size() ? methods[method].getProto().getName().cStr() : "unknown");
    if (!about.empty()) entry.About(about);
    entry.Add("refused", refusal.getDescription().cStr()).WriteTo(site_);
    return kj::Promise<void>(kj::mv(refusal));
  };
  return done.catch_(kj::mv(record)).attach(kj::mv(counted));
}

}  // namespace splox
