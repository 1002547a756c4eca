#include "supervisor/runs/engine.h"

#include <capnp/rpc-twoparty.h>
#include <fcntl.h>
#include <unistd.h>

#include "jail/descriptors.h"
#include "rpc/log.h"
#include "supervisor/names.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

// All that the loop gets of the node's environment: how to reach providers, and whom to trust.
constexpr const char* kPassedOn[] = {
    "http_proxy", "https_proxy",   "HTTPS_PROXY",  "all_proxy",      "ALL_PROXY", "no_proxy",
    "NO_PROXY",   "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "TZ"};

class JournalServer final : public rpc::Journal::Server {
 public:
  explicit JournalServer(std::shared_ptr<Run> run) : run_(std::move(run)) {}

 protected:
  kj::Promise<void> history(HistoryContext context) override {
    const auto messages = run_->site().store.ChatMessages(run_->events()->chat());
    auto wire = context.getResults().initMessages(messages.size());
    for (size_t i = 0; i < messages.size(); ++i) wire.set(i, AsText(messages[i]));
    return kj::READY_NOW;
  }

  kj::Promise<void> append(AppendContext context) override {
    std::vector<std::string> events;
    for (const auto event : context.getParams().getEvents()) events.push_back(FromWire(event));
    run_->events()->Append(std::move(events));
    return kj::READY_NOW;
  }

  kj::Promise<void> show(ShowContext context) override {
    run_->events()->Show(FromWire(context.getParams().getEvent()));
    return kj::READY_NOW;
  }

  kj::Promise<void> provider(ProviderContext context) override {
    const bool endpoint = context.getParams().getEndpoint();
    const std::string name = FromWire(context.getParams().getName());
    const std::string noun = endpoint ? "endpoint" : "provider";
    const std::string table = "[" + noun + "s." + name.substr(0, 100) + "]";
    const auto& known = endpoint ? run_->site().config.endpoints : run_->site().config.providers;
    const auto found = known.find(name);
    if (found == known.end()) {
      std::vector<std::string> names;
      for (const auto& [other, settings] : known) names.push_back(other);
      Fail("this node does not know the " + noun + " " + Quoted(name) + ". Add " + table +
           " to the config" + (names.empty() ? "" : ", or use one of: " + Join(names)) + ".");
    }
    const ProviderConfig& settings = found->second;
    auto wire = context.getResults().initProvider();
    wire.setApi(AsText(settings.api));
    wire.setBaseUrl(AsText(settings.base_url));
    wire.setApiKey(
        AsText(ReadCredential(table, "key", settings.api_key_env, settings.api_key_file)));
    if (settings.api == "script") wire.setScript(AsText(ReadOperatorFile(settings.file)));
    wire.setScriptPath(AsText(settings.file));
    wire.setStallSeconds(settings.stall_timeout);
    wire.setMaxAttempts(settings.max_attempts);
    return kj::READY_NOW;
  }

 private:
  std::shared_ptr<Run> run_;
};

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

kj::Promise<RunOutcome> Engine::Answer(rpc::RunRequest::Reader request, std::shared_ptr<Run> run,
                                       rpc::Run::Client capability) {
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
  call.setRun(kj::mv(capability));
  call.setJournal(kj::heap<JournalServer>(std::move(run)));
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
