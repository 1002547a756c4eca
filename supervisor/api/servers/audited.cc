#include "supervisor/api/servers/audited.h"

namespace splox {
namespace {

constexpr size_t kMostCalls = 4096, kMostObjects = 16384, kMostBytesInATenantsCalls = 256 << 20;

[[noreturn]] void FailAtLimit(const Client& client, const std::string& limit) {
  FailForNow((client.admin() ? "a connection has at most "
                             : "a tenant's connections together have at most ") +
             limit);
}

}  // namespace

Auditor::Auditor(Node& node, ClientPtr client, Sandbox* sandbox)
    : node_(node), client_(std::move(client)), subject_(sandbox) {
  if (client_->limited && client_->usage->objects >= kMostObjects) {
    FailAtLimit(*client_, "16384 sandboxes, runs and processes. Drop some.");
  }
  ++client_->usage->objects;
}

Auditor::~Auditor() { --client_->usage->objects; }

kj::Promise<void> Auditor::Oversee(capnp::InterfaceSchema interface, uint16_t method,
                                   std::string about, capnp::AnyPointer::Reader params,
                                   kj::FunctionParam<kj::Promise<void>()> dispatch) {
  const bool is_weighed = client_->limited && !client_->admin();
  // Unlike a pointer's targetSize, this leaves the message's traversal limit for the method to use.
  const size_t words = is_weighed ? params.getAs<capnp::AnyStruct>().totalSize().wordCount : 0;
  const size_t bytes = words * sizeof(capnp::word);
  ClientUsage& held = *client_->usage;
  ++held.calls;
  held.bytes_in_calls += bytes;
  auto counted = kj::defer([held = client_->usage, bytes] {
    --held->calls;
    held->bytes_in_calls -= bytes;
  });
  auto done = kj::evalNow([&] {
    if (client_->limited && held.calls > kMostCalls) {
      FailAtLimit(*client_, "4096 calls in progress. Wait for some.");
    }
    if (held.bytes_in_calls > kMostBytesInATenantsCalls) {
      FailAtLimit(*client_, "256 MiB in calls in progress. Wait for some.");
    }
    return dispatch();
  });
  auto record = [this, interface, method, about = std::move(about)](kj::Exception&& refusal) {
    if (refusal.getType() == kj::Exception::Type::DISCONNECTED)
      return kj::Promise<void>(kj::mv(refusal));
    const auto methods = interface.getMethods();
    AuditEntry entry =
        Entry(method < methods.size() ? methods[method].getProto().getName().cStr() : "unknown");
    if (!about.empty()) entry.About(about);
    entry.Add("refused", refusal.getDescription().cStr()).WriteTo(node_.audit);
    return kj::Promise<void>(kj::mv(refusal));
  };
  return done.catch_(kj::mv(record)).attach(kj::mv(counted));
}

}  // namespace splox
