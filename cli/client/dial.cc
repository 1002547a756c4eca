#include "cli/client/dial.h"

#include <fcntl.h>
#include <kj/io.h>

#include "base/errors.h"
#include "base/text.h"
#include "cli/failure.h"
#include "cli/standard_streams.h"
#include "rpc/tls.h"

namespace splox::cli {
namespace {

constexpr size_t kLargestIdentity = 1 << 20;
constexpr auto kDialPatience = 15 * kj::SECONDS;

std::string OptionOrVariable(const Arguments& arguments, const char* option, const char* variable) {
  const char* value = getenv(variable);
  return arguments.Has(option) || value == nullptr ? arguments.Text(option) : value;
}

rpc::Address ReadAddress(const Arguments& arguments) {
  const std::string given = OptionOrVariable(arguments, "--node", "SPLOX_ADDRESS");
  try {
    return rpc::ParseAddress(given);
  } catch (const std::runtime_error&) {
    throw BadValue("--node", given, "HOST, HOST:PORT or [IPV6]:PORT");
  }
}

kj::Own<kj::TlsContext> ReadIdentity(const Arguments& arguments) {
  const std::string path = OptionOrVariable(arguments, "--identity", "SPLOX_IDENTITY");
  if (path.empty()) {
    throw UsageError(
        "--node needs --identity FILE or SPLOX_IDENTITY: a client's file from `splox-node certs`.");
  }
  const Fd file = CheckFd(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read the identity", path);
  return rpc::LoadIdentity(ReadPem(file), path, rpc::Side::kClient);
}

}  // namespace

std::string ReadPem(int file) { return AsPlainText(ReadInput(file, kLargestIdentity)); }

kj::Own<kj::AsyncIoStream> Dial(kj::AsyncIoContext& io, const Arguments& arguments) {
  const rpc::Address address = ReadAddress(arguments);
  auto tls = ReadIdentity(arguments);
  const char* advice = "";
  auto connected =
      io.provider->getNetwork()
          .parseAddress(address.Text().c_str())
          .then([](kj::Own<kj::NetworkAddress> found) {
            return found->connect().attach(kj::mv(found));
          })
          .then([&](kj::Own<kj::AsyncIoStream> tcp) {
            advice =
                " The node's certificate must name that host, and come from the same `splox-node "
                "certs` directory as the identity.";
            rpc::KeepAlive(*tcp);
            return tls->wrapClient(kj::mv(tcp), address.host.c_str());
          });
  try {
    auto stream =
        io.provider->getTimer().timeoutAfter(kDialPatience, kj::mv(connected)).wait(io.waitScope);
    return stream.attach(kj::mv(tls));
  } catch (const kj::Exception& failure) {
    throw std::runtime_error("cannot reach the node at " + address.Text() + ": " +
                             rpc::PlainReason(failure.getDescription().cStr()) + "." + advice);
  }
}

}  // namespace splox::cli
