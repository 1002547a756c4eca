#include "supervisor/runs/engine.h"

#include <capnp/rpc-twoparty.h>
#include <fcntl.h>
#include <unistd.h>

#include "jail/descriptors.h"
#include "rpc/log.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

// All that the loop gets of the node's environment: how to reach providers, and whom to trust.
constexpr const char* kPassedOn[] = {
    "http_proxy", "https_proxy",   "HTTPS_PROXY",  "all_proxy",      "ALL_PROXY", "no_proxy",
    "NO_PROXY",   "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "TZ"};

pid_t StartLoop(const Site& site, uint32_t user, int socket) {
  const Fd program = Open(site.program_dir / "splox-loop", O_PATH);
  const Fd null = Open("/dev/null", O_RDWR);
  std::vector<std::string> env;
  for (const std::string name : kPassedOn) {
    if (const char* value = getenv(name.c_str())) env.push_back(name + "=" + value);
  }
  return jail::StartHostProgram(
      {program, {"splox-loop"}, env, {null, null, STDERR_FILENO, socket}, user});
}

}  // namespace

struct Engine::Process {
  Process(Site& site, SocketPair sockets)
      : ids(site.ids.ClaimFree()),
        process(site.loop, StartLoop(site, *ids, sockets.theirs)),
        stream(site.loop.io().lowLevelProvider->wrapSocketFd(std::move(sockets.ours))),
        connection(*stream),
        engine(connection.bootstrap().castAs<rpc::Engine>()) {}

  jail::IdRanges::Claim ids;
  jail::HostProcess process;
  kj::Own<kj::AsyncIoStream> stream;
  capnp::TwoPartyClient connection;
  rpc::Engine::Client engine;
  bool connected = true;
};

Engine::Engine(Site& site) : site_(site) {}
Engine::~Engine() noexcept = default;

kj::Promise<RunOutcome> Engine::Answer(rpc::RunRequest::Reader request, const std::string& id,
                                       rpc::Run::Client run, rpc::Journal::Client journal) {
  if (!process_ || !process_->connected) {
    process_ = std::make_shared<Process>(site_, MakeSocketPair());
    site_.loop.Detach(process_->connection.onDisconnect().then([process = process_] {
      log::Warning("splox-loop has died; the next run starts another");
      process->connected = false;
      process->process.Kill();
      return process->process.WhenEnded().Promise().attach(std::shared_ptr(process));
    }));
  }
  auto call = process_->engine.answerRequest();
  call.setRequest(request);
  call.setId(AsText(id));
  call.setRun(kj::mv(run));
  call.setJournal(kj::mv(journal));
  return call.send().then(
      [](capnp::Response<rpc::Engine::AnswerResults> response) {
        const auto outcome = response.getOutcome();
        return RunOutcome{FromWire(outcome.getStatus()), FromWire(outcome.getText()),
                          FromWire(outcome.getError())};
      },
      [](kj::Exception&& failure) {
        if (failure.getType() == kj::Exception::Type::DISCONNECTED) {
          return RunOutcome{"interrupted", "", "splox-loop died during the run"};
        }
        return RunOutcome{"failed", "", failure.getDescription().cStr()};
      });
}

}  // namespace splox
