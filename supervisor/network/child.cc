#include "supervisor/network/child.h"

#include <capnp/rpc-twoparty.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/host_process.h"
#include "base/log.h"

namespace splox {

struct Child::Process {
  Process(const Child& child, SocketPair sockets)
      : ids(child.ids_.ClaimFree()),
        process(child.loop_, Start(child, *ids, sockets.theirs)),
        stream(child.loop_.io().lowLevelProvider->wrapUnixSocketFd(std::move(sockets.ours))),
        connection(*stream, /*maxFdsPerMessage=*/1, capnp::rpc::twoparty::Side::CLIENT,
                   {.traversalLimitInWords = child.most_message_bytes / sizeof(capnp::word)}),
        system(capnp::makeRpcClient(connection)),
        bootstrap(Greet()) {}

  capnp::Capability::Client Greet() {
    capnp::MallocMessageBuilder message;
    message.getRoot<capnp::rpc::twoparty::VatId>().setSide(capnp::rpc::twoparty::Side::SERVER);
    return system.bootstrap(message.getRoot<capnp::rpc::twoparty::VatId>());
  }

  static pid_t Start(const Child& child, uint32_t user, int socket) {
    const Fd program = Open(child.program_, O_PATH);
    const Fd null = Open("/dev/null", O_RDWR);
    std::vector<std::string> env;
    for (const std::string name : child.passed_on_) {
      if (const char* value = getenv(name.c_str())) env.push_back(name + "=" + value);
    }
    return StartHostProgram(
        {program, {child.program_.filename()}, env, {null, null, STDERR_FILENO, socket}, user});
  }

  jail::IdRanges::Claim ids;
  HostProcess process;
  kj::Own<kj::AsyncCapabilityStream> stream;
  capnp::TwoPartyVatNetwork connection;
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> system;
  capnp::Capability::Client bootstrap;
  bool connected = true;
};

Child::Child(EventLoop& loop, jail::IdRanges& ids, std::filesystem::path program,
             std::span<const char* const> passed_on)
    : loop_(loop), ids_(ids), program_(std::move(program)), passed_on_(passed_on) {}

Child::~Child() noexcept = default;

kj::Promise<void> Child::WhenDead() {
  return process_->connection.onDisconnect().attach(std::shared_ptr(process_));
}

capnp::Capability::Client Child::Bootstrap() {
  if (process_ && process_->connected) return process_->bootstrap;
  process_ = std::make_shared<Process>(*this, MakeSocketPair());
  loop_.Detach(process_->connection.onDisconnect().then([this, process = process_] {
    log::Warning(program_.filename().c_str(), " has died; another starts when it is needed");
    process->connected = false;
    process->process.Kill();
    return process->process.WhenEnded().Promise().attach(std::shared_ptr(process));
  }));
  return process_->bootstrap;
}

}  // namespace splox
