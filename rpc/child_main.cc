#include "rpc/child_main.h"

#include <capnp/rpc-twoparty.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>

#include "base/log.h"

namespace splox::rpc {
namespace {

constexpr int kSupervisorFd = 3;

// Every run and every proxied connection holds some descriptors.
void RaiseFileLimit() {
  rlimit limit{};
  KJ_SYSCALL(getrlimit(RLIMIT_NOFILE, &limit));
  limit.rlim_cur = limit.rlim_max;
  KJ_SYSCALL(setrlimit(RLIMIT_NOFILE, &limit));
}

[[noreturn]] void ServeOn(asio::io_context& io, capnp::MessageStream&& stream, const Child& child) {
  // A chat's whole history is one message, and the supervisor is trusted.
  const capnp::ReaderOptions unlimited{.traversalLimitInWords = kj::maxValue};
  capnp::TwoPartyVatNetwork network(stream, child.takes_descriptors ? 1 : 0,
                                    capnp::rpc::twoparty::Side::SERVER, unlimited);
  const auto server = capnp::makeRpcServer(network, child.make_server(io));
  const auto closed = network.onDisconnect().then([&] { io.stop(); }).eagerlyEvaluate(nullptr);
  io.run();
  // Work in progress has nobody left to report to, and holds nothing that outlives the process.
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace

int ServeSupervisor(const Child& child) {
  struct stat status {};
  if (fstat(kSupervisorFd, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    log::Error("descriptor 3 is not a socket. `splox-node serve` starts this program itself.");
    return 2;
  }
  try {
    KJ_SYSCALL(prctl(PR_SET_DUMPABLE, 0));  // This process's memory holds keys.
    KJ_SYSCALL(prctl(PR_SET_NAME, child.name));
    std::signal(SIGPIPE, SIG_IGN);
    RaiseFileLimit();
    asio::io_context io(1);
    InstallKjLoop(io);
    if (child.takes_descriptors) {
      ServeOn(io,
              capnp::AsyncCapabilityMessageStream(*WrapSocketWithDescriptors(io, kSupervisorFd)),
              child);
    }
    ServeOn(io, capnp::AsyncIoMessageStream(*WrapSocket(io, kSupervisorFd)), child);
  } catch (const std::exception& exception) {
    log::Error(exception.what());
    return EXIT_FAILURE;
  }
}

}  // namespace splox::rpc
