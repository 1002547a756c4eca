// splox-loop: serves the Engine of rpc/engine.capnp to the supervisor that started it.

#include <capnp/rpc-twoparty.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "loop/run.h"
#include "rpc/cancellation.h"
#include "rpc/log.h"

namespace splox::loop {
namespace {

constexpr int kSupervisorFd = 3;

class EngineServer final : public rpc::Engine::Server {
 public:
  explicit EngineServer(asio::io_context& io) : io_(io), http_(io) {}

 protected:
  kj::Promise<void> answer(AnswerContext context) override {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    const auto request = params.getRequest();
    Task task{.run = params.getId(),
              .message = {request.getMessage().begin(), request.getMessage().size()},
              .program = request.getProgram(),
              .agent = request.getAgent(),
              .overrides = {.provider = request.getProvider(), .model = request.getModel()},
              .token_budget = request.getTokenBudget()};
    auto work = Answer(http_, std::move(task), params.getRun(), params.getJournal());
    context.releaseParams();
    return rpc::Spawn(io_, std::move(work)).then([context](Outcome outcome) mutable {
      auto result = context.getResults().initOutcome();
      result.setStatus(outcome.status);
      result.setText(outcome.text);
      result.setError(outcome.error);
    });
  }

 private:
  asio::io_context& io_;
  HttpClient http_;
};

// Every run in progress holds a connection.
void RaiseFileLimit() {
  rlimit limit{};
  KJ_SYSCALL(getrlimit(RLIMIT_NOFILE, &limit));
  limit.rlim_cur = limit.rlim_max;
  KJ_SYSCALL(setrlimit(RLIMIT_NOFILE, &limit));
}

[[noreturn]] void Serve() {
  asio::io_context io(1);
  rpc::InstallKjLoop(io);
  auto stream = rpc::WrapSocket(io, kSupervisorFd);
  // A chat's whole history is one message, and the supervisor is trusted.
  const capnp::ReaderOptions unlimited{.traversalLimitInWords = kj::maxValue};
  capnp::TwoPartyVatNetwork network(*stream, capnp::rpc::twoparty::Side::SERVER, unlimited);
  const auto server = capnp::makeRpcServer(network, kj::heap<EngineServer>(io));
  const auto closed = network.onDisconnect().then([&] { io.stop(); }).eagerlyEvaluate(nullptr);
  io.run();
  // Runs in progress have nobody left to report to, and hold nothing that outlives the process.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace
}  // namespace splox::loop

int main() {
  namespace log = splox::log;
  log::Start("splox-loop", log::Level::kInfo);
  struct stat status {};
  if (fstat(splox::loop::kSupervisorFd, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    log::Error("descriptor 3 is not a socket. `splox-node serve` starts this program itself.");
    return 2;
  }
  try {
    // Its memory holds provider keys.
    KJ_SYSCALL(prctl(PR_SET_DUMPABLE, 0));
    std::signal(SIGPIPE, SIG_IGN);
    splox::loop::RaiseFileLimit();
    splox::loop::Serve();
  } catch (const std::exception& exception) {
    log::Error(exception.what());
    return EXIT_FAILURE;
  }
}
