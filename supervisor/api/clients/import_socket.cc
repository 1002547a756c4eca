#include "supervisor/api/clients/import_socket.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "jail/protocol/framing.h"
#include "rpc/local_socket.h"
#include "supervisor/api/clients/acceptor.h"
#include "supervisor/tools/dispatch.h"
#include "supervisor/tools/method_tools.h"
#include "supervisor/tools/requests/requests.h"

namespace splox {
namespace {

constexpr int kMostConnections = 128;        // For each sandbox.
constexpr size_t kMostHeldBytes = 80 << 20;  // For a sandbox's requests and unread replies.
constexpr double kTransferSeconds = 60;  // For the request to arrive, and for the reply to be read.

std::string Reply(const ToolResult& result) {
  if (result.ok()) return jail::EncodeFrame(ObjectText({{"ok", "true"}, {"result", result.text}}));
  return jail::EncodeFrame(
      Dump({{"ok", false}, {"error", {{"kind", result.kind}, {"message", result.text}}}}));
}

// Counts the request in `load` and `held` before reading any of it.
Task<std::optional<std::string>> ReceiveInTurn(EventLoop& loop, jail::FrameStream& stream,
                                               size_t& load, size_t& held) {
  co_await stream.Receive(0);
  const size_t size = stream.announced_bytes();
  if (size == 0 || size > jail::kMaxFrameBytes) co_return std::nullopt;
  while (load + size > kMostHeldBytes) co_await loop.After(0.01);
  load += size;
  held += size;
  co_return co_await stream.Receive();
}

std::string TextIn(std::string_view request, const std::string& key) {
  const std::string_view text = MemberText(request, key);
  if (!text.starts_with('"')) Fail("the request needs \"" + key + "\" as a JSON string");
  return ParseJson(text);
}

kj::Promise<ToolResult> Begin(Node& node, Request asked, std::string_view request) {
  const std::string tool = TextIn(request, "tool"), arguments(MemberText(request, "args"));
  if (!IsRequest(tool)) {
    const auto standing = [&runs = node.runs, &sandbox = asked.run->sandbox()] {
      return runs.Standing(sandbox, "");
    };
    return node.dispatcher.Call(asked.run, tool, arguments, 0,
                                {.name = Caller::kSandbox, .successor = standing});
  }
  asked.arguments = std::make_shared<Json>(ParseJson(arguments));
  auto answered = node.requests.Answer(tool, asked).then([](std::string json) {
    return ToolResult::Value(std::move(json));
  });
  return answered.attach(std::move(asked.run));
}

Task<ToolResult> Call(Node& node, ImportSocket::Peer peer, std::string request,
                      jail::FrameStream& stream) {
  try {
    const auto run =
        peer.run ? peer.run : node.runs.ForToken(*peer.sandbox, TextIn(request, "token"));
    const auto tell = [&stream](const std::string& json) { stream.Send(jail::EncodeFrame(json)); };
    MethodCall* within = nullptr;
    if (!MemberText(request, "within").empty()) {
      within = &FindMethodCall(*run, TextIn(request, "within"));
    }
    auto called = Begin(node, {run, peer.service, nullptr, tell}, request);
    if (within != nullptr) called = within->started.wrap(kj::mv(called));
    co_return co_await called;
  } catch (...) {
    co_return ToolResult::Error(error_kind::kFailed, CurrentFailure());
  }
}

// The caller's sandbox is null if the connection comes from none of the node's sandboxes.
ImportSocket::Peer FindPeer(Node& node, int connection, uid_t uid) {
  if (auto sandbox = node.sandboxes.FindByConnection(connection, uid)) return {sandbox};
  std::vector<std::shared_ptr<Run>> runs = node.runs.List();
  for (auto& run : node.runs.Lingering()) runs.push_back(std::move(run));
  for (const auto& run : runs) {
    for (const auto& [key, service] : run->services) {
      Sandbox* own = service->own_sandbox();
      if (own && own->jail().Made(connection, uid)) return {own->shared_from_this(), run, service};
    }
  }
  return {};
}

}  // namespace

ImportSocket::ImportSocket(Node& node) : node_(node), accepting_(nullptr) {
  const auto admit = [this](Fd connection, const ucred& peer) {
    Peer found = FindPeer(node_, connection, peer.uid);
    if (found.sandbox) node_.loop.Detach(Serve(std::move(connection), std::move(found)));
  };
  Fd listener = rpc::ListenLocal(node.catalog.projection().socket_path(), 0666, getegid());
  accepting_ = Accept(node.loop, std::move(listener), admit).Promise().eagerlyEvaluate(nullptr);
}

Task<void> ImportSocket::Serve(Fd connection, Peer peer) {
  const std::shared_ptr<Sandbox> sandbox = peer.sandbox;
  EventLoop& loop = node_.loop;
  jail::FrameStream stream(loop, std::move(connection));
  Load& load = loads_[sandbox->id()];
  size_t held = 0;
  KJ_DEFER(load.bytes -= held; if (--load.connections == 0) loads_.erase(sandbox->id()));
  if (++load.connections > kMostConnections) {
    co_return stream.Send(Reply(ToolResult::Error(
        error_kind::kFailed, "this sandbox already has 128 imported calls in progress")));
  }

  std::optional<std::string> request;
  auto received = ReceiveInTurn(loop, stream, load.bytes, held).Promise().then([&](auto frame) {
    request = std::move(frame);
  });
  co_await loop.Within(kTransferSeconds, kj::mv(received));
  if (!request) co_return;

  auto caller_left = stream.Receive(0).Promise().ignoreResult();
  auto answered = Call(node_, std::move(peer), std::move(*request), stream)
                      .Promise()
                      .then([&](ToolResult result) {
                        load.bytes += result.text.size();
                        held += result.text.size();
                        stream.Send(Reply(result));
                        return loop.After(kTransferSeconds);
                      });
  co_await answered.exclusiveJoin(kj::mv(caller_left));
}

}  // namespace splox
