#include "supervisor/servers/import_socket.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "jail/framing.h"
#include "rpc/local_socket.h"
#include "supervisor/servers/acceptor.h"
#include "supervisor/tools/dispatch.h"

namespace splox {
namespace {

constexpr int kMostConnections = 128;    // For each sandbox.
constexpr double kTransferSeconds = 60;  // For the request to arrive, and for the reply to be read.

std::string Reply(const ToolResult& result) {
  if (result.ok()) return jail::EncodeFrame(ObjectText({{"ok", "true"}, {"result", result.text}}));
  return jail::EncodeFrame(
      Dump({{"ok", false}, {"error", {{"kind", result.kind}, {"message", result.text}}}}));
}

Task<ToolResult> Call(Node& node, Sandbox& sandbox, std::string request) {
  try {
    const auto text_of = [&](const char* key) -> std::string {
      return ParseJson(MemberText(request, key));
    };
    auto called = CallTool(node.runs.ForToken(sandbox, text_of("token")), text_of("tool"),
                           std::string(MemberText(request, "args")), 0);
    co_return co_await called;
  } catch (...) {
    co_return ToolResult::Error(error_kind::kFailed, CurrentFailure());
  }
}

}  // namespace

ImportSocket::ImportSocket(Node& node) : node_(node), accepting_(nullptr) {
  const auto admit = [this](Fd connection, const ucred& peer) {
    auto sandbox = node_.sandboxes.FindByHostId(peer.uid);
    if (sandbox) node_.site.loop.Detach(Serve(std::move(connection), std::move(sandbox)));
  };
  Fd listener = rpc::ListenLocal(node.site.projection.socket_path(), 0666, getegid());
  accepting_ =
      Accept(node.site.loop, std::move(listener), admit).Promise().eagerlyEvaluate(nullptr);
}

Task<void> ImportSocket::Serve(Fd connection, std::shared_ptr<Sandbox> sandbox) {
  EventLoop& loop = node_.site.loop;
  jail::FrameStream stream(loop, std::move(connection));
  const int count = ++connections_[sandbox->id()];
  KJ_DEFER(if (--connections_[sandbox->id()] == 0) connections_.erase(sandbox->id()));
  if (count > kMostConnections) {
    co_return stream.Send(Reply(ToolResult::Error(
        error_kind::kFailed, "this sandbox already has 128 imported calls in progress")));
  }

  std::optional<std::string> request;
  auto received = stream.Receive().Promise().then([&](auto frame) { request = std::move(frame); });
  co_await loop.Within(kTransferSeconds, kj::mv(received));
  if (!request) co_return;

  auto caller_left = stream.Receive().Promise().ignoreResult();
  auto answered = Call(node_, *sandbox, std::move(*request)).Promise().then([&](ToolResult result) {
    stream.Send(Reply(result));
    return loop.After(kTransferSeconds);
  });
  co_await answered.exclusiveJoin(kj::mv(caller_left));
}

}  // namespace splox
