// The base of every RPC object that a client holds. It counts each call against the client's
// limits, and records refused calls in the audit log.
#pragma once

#include <capnp/capability.h>
#include <capnp/schema.h>

#include "supervisor/api/node.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/tenants/client.h"

namespace splox {

class Auditor {
 protected:
  // `sandbox` is what the object is about, if anything. The object must hold it.
  Auditor(Node& node, ClientPtr client, Sandbox* sandbox);
  ~Auditor();

  AuditEntry Entry(std::string_view action) const {
    return AuditEntry(client_->name, action, subject_).CausedBy(client_->tenant);
  }
  void Record(std::string_view action) { Entry(action).WriteTo(node_.audit); }

  // Counts the call against the client's limits, and records why it was refused, if it is.
  kj::Promise<void> Oversee(capnp::InterfaceSchema interface, uint16_t method, std::string about,
                            capnp::AnyPointer::Reader params,
                            kj::FunctionParam<kj::Promise<void>()> dispatch);

  Node& node_;
  const ClientPtr client_;

 private:
  Sandbox* subject_;
};

template <typename Interface>
class Audited : public Interface::Server, protected Auditor {
 public:
  using Context = capnp::CallContext<capnp::AnyPointer, capnp::AnyPointer>;

  capnp::Capability::Server::DispatchCallResult dispatchCall(uint64_t interface, uint16_t method,
                                                             Context context) override {
    auto dispatch = [&] {
      return Interface::Server::dispatchCall(interface, method, context).promise;
    };
    return {Oversee(capnp::Schema::from<Interface>(), method, About(method, context),
                    context.getParams(), dispatch),
            /*isStreaming=*/false};
  }

 protected:
  using Auditor::Auditor;

  // Returns the sandbox that a call names, if the object itself belongs to no sandbox.
  virtual std::string About(uint16_t, Context&) { return ""; }
};

}  // namespace splox
