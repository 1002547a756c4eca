#include "supervisor/runs/engine.h"

#include "rpc/wire.h"

namespace splox {
namespace {

// All that the loop gets of the node's environment: how to reach providers, and whom to trust.
constexpr const char* kPassedOn[] = {
    "http_proxy", "https_proxy",   "HTTPS_PROXY",  "all_proxy",      "ALL_PROXY", "no_proxy",
    "NO_PROXY",   "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "TZ"};

}  // namespace

Engine::Engine(EventLoop& loop, jail::IdRanges& ids, std::filesystem::path program)
    : child_(loop, ids, std::move(program), kPassedOn) {
  child_.most_message_bytes = 1 << 30;  // A chat's whole history is sent as one message.
}

kj::Promise<RunOutcome> Engine::Answer(rpc::RunRequest::Reader request, Run& of,
                                       rpc::Run::Client run, rpc::Journal::Client journal) {
  auto call = client().answerRequest();
  call.setRequest(request);
  call.getRequest().setChat(AsText(of.events()->chat()));
  if (request.getUserId().size() == 0) {
    const std::string& tenant = of.sandbox().tenant();
    call.getRequest().setUserId(AsText(tenant.empty() ? std::string("operator") : tenant));
  }
  call.setSpawned(of.depth > 0);
  call.setId(AsText(of.id()));
  call.setCheckpoints(of.has_checkpoints);
  call.setRun(kj::mv(run));
  call.setJournal(kj::mv(journal));
  return call.send().then(
      [&of](capnp::Response<rpc::Engine::AnswerResults> response) {
        const auto outcome = response.getOutcome();
        if (outcome.getStatus() == "failed" && !of.loop.budget_refusal.empty()) {
          return RunOutcome{"stopped", "", of.loop.budget_refusal, "budget"};
        }
        return RunOutcome{FromWire(outcome.getStatus()), FromWire(outcome.getText()),
                          FromWire(outcome.getError()), FromWire(outcome.getErrorKind())};
      },
      [](kj::Exception&& failure) {
        if (failure.getType() == kj::Exception::Type::DISCONNECTED) {
          return RunOutcome{"interrupted", "", "splox-loop died during the run"};
        }
        return RunOutcome{"failed", "", failure.getDescription().cStr()};
      });
}

}  // namespace splox
