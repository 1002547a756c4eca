#include "supervisor/fleet/submissions.h"

#include <capnp/capability.h>

#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/config/git_address.h"
#include "supervisor/git/submitted_paths.h"

namespace splox {
namespace {

class SubmittingFleet final : public capnp::Capability::Server {
 public:
  SubmittingFleet(rpc::Fleet::Client fleet, const Secrets& secrets)
      : fleet_(kj::mv(fleet)), secrets_(secrets) {}

  DispatchCallResult dispatchCall(
      uint64_t interface, uint16_t method,
      capnp::CallContext<capnp::AnyPointer, capnp::AnyPointer> context) override {
    constexpr uint16_t kSubmit = 0;
    auto call = fleet_.typelessRequest(interface, method, context.getParams().targetSize());
    call.set(context.getParams());
    if (method == kSubmit) {
      auto submission = call.getAs<rpc::Fleet::SubmitParams>();
      Redact(submission.getRequest());
      const std::string url = FromWire(submission.asReader().getSpec().getHarnessGit().getUrl());
      if (git::IsLocal(url)) git::RecordSubmitted(git::NormalAddress(url));
    }
    rpc::AllowCancellation(context);
    return {context.tailCall(kj::mv(call)), /*isStreaming=*/false};
  }

 private:
  // Cap'n Proto zeroes the text that is replaced.
  void Redact(rpc::RunRequest::Builder request) const {
    const auto given = request.asReader();
    const std::string message = secrets_.Redact(FromWire(given.getMessage()));
    const std::string overrides =
        secrets_.RedactJson(FromWire(given.getOverrides()), JsonPlace::kDeclaration);
    request.setMessage(AsText(message));
    request.setOverrides(AsText(overrides));
  }

  rpc::Fleet::Client fleet_;
  const Secrets& secrets_;
};

}  // namespace

rpc::Fleet::Client PrepareSubmissions(rpc::Fleet::Client fleet, const Secrets& secrets) {
  capnp::Capability::Client server(kj::heap<SubmittingFleet>(kj::mv(fleet), secrets));
  return server.castAs<rpc::Fleet>();
}

}  // namespace splox
