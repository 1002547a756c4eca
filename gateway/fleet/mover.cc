#include "gateway/fleet/mover.h"

#include <algorithm>

#include "gateway/fleet/peers.h"

namespace splox::gateway::fleet {
namespace {

constexpr std::chrono::minutes kPieceTime(2), kImportTime(30);

Record ImportStep(const char* op, const std::string& sandbox, std::string bytes = "") {
  return {{{"op", op}, {"sandbox", sandbox}}, std::move(bytes)};
}

class ArchiveRelay final : public rpc::ByteSink::Server {
 public:
  ArchiveRelay(Streams& streams, std::string sandbox, std::string target)
      : streams_(streams), sandbox_(std::move(sandbox)), target_(std::move(target)) {}

 private:
  static asio::awaitable<void> Relay(Streams& streams, std::string sandbox, std::string target,
                                     std::string bytes) {
    for (size_t at = 0; at < bytes.size(); at += kMostRecordBytes) {
      Record piece = ImportStep("import.data", sandbox, bytes.substr(at, kMostRecordBytes));
      co_await AskNode(streams, target, std::move(piece), kPieceTime);
    }
  }

  kj::Promise<void> write(WriteContext context) override {
    const auto bytes = context.getParams().getBytes().asChars();
    return rpc::Spawn(streams_.bus().io(),
                      Relay(streams_, sandbox_, target_, {bytes.begin(), bytes.end()}));
  }
  kj::Promise<void> end(EndContext) override { return kj::READY_NOW; }

  Streams& streams_;
  const std::string sandbox_, target_;
};

}  // namespace

asio::awaitable<Json> Mover::MoveAll() {
  const auto listed = co_await rpc::Await(node_.listSandboxesRequest().send());
  Json moves = Json::array();
  for (const auto info : listed.getSandboxes()) {
    if (info.getEphemeral()) continue;
    const std::string name = info.getName();
    Record place = co_await streams_.Last(kPlaces, name);
    if (place["node"] == name_) moves.push_back(co_await Move(name, std::move(place)));
  }
  co_return moves;
}

asio::awaitable<Json> Mover::Move(std::string name, Record place) {
  std::vector<Record> targets = co_await streams_.LastOfEach(kNodes);
  std::erase_if(targets, [&](const Record& node) {
    return node["name"] == name_ || Member(node.head, "draining") == true ||
           Member(node.head, "max_runs") == 0 ||
           std::ranges::count(Member(node.head, "images"), Json(place["image"])) == 0;
  });
  auto get = node_.getSandboxRequest();
  get.setName(AsText(name));
  rpc::Sandbox::Client sandbox = get.send().getSandbox();
  Json move{{"sandbox", name},
            {"to", ""},
            {"error", "no other node takes runs and has the image " + place["image"] + "."}};
  if (targets.empty()) co_return move;
  // Stop the sandbox first, because whatever its processes wrote after the export would be lost.
  const auto inspected = co_await rpc::Await(sandbox.inspectRequest().send());
  const bool was_stopped = inspected.getInfo().getState() == rpc::SandboxInfo::State::STOPPED;
  if (!was_stopped) co_await rpc::Await(sandbox.stopRequest().send());
  for (size_t tries = 0; tries < targets.size(); ++tries) {
    const std::string target = targets[moves_++ % targets.size()]["name"];
    try {
      co_await Send(sandbox, name, target);
    } catch (...) {
      move["error"] = target + ": " + CurrentErrorText();
      continue;
    }
    place.head.erase("id");
    place.head["node"] = target;
    const uint64_t seq = co_await streams_.Append(kPlaces, name, place, place.seq);
    if (seq == 0) {
      move["error"] =
          "a run took it to another node meanwhile. This copy and one on " + target + " are left.";
      break;
    }
    co_await rpc::Await(sandbox.removeRequest().send());
    move.update({{"to", target}, {"error", ""}});
    co_return move;
  }
  if (!was_stopped) co_await rpc::Await(sandbox.startRequest().send());
  co_return move;
}

asio::awaitable<void> Mover::Send(rpc::Sandbox::Client sandbox, std::string name,
                                  std::string target) {
  Record begin = ImportStep("import.begin", name), end = ImportStep("import.end", name);
  co_await AskNode(streams_, target, std::move(begin), kPieceTime);
  auto request = sandbox.exportToRequest();
  request.setArchive(kj::heap<ArchiveRelay>(streams_, name, target));
  co_await rpc::Await(request.send());
  co_await AskNode(streams_, target, std::move(end), kImportTime);
}

asio::awaitable<void> Mover::Receive(Record question) {
  const std::string name = question["sandbox"];
  if (question["op"] == "import.begin") {
    imports_.erase(name);
    auto request = node_.importSandboxRequest();
    request.setName(AsText(name));
    request.setTrust(true);  // The tenant's limits still hold.
    auto begun = co_await rpc::Await(request.send());
    imports_.insert_or_assign(name, std::pair(begun.getJob(), begun.getArchive()));
    co_return;
  }
  const auto found = imports_.find(name);
  if (found == imports_.end()) throw std::runtime_error("it has restarted during the import.");
  std::pair<rpc::SandboxImport::Client, rpc::ByteSink::Client> import(found->second.first,
                                                                      found->second.second);
  auto done = import.first.waitRequest().send().ignoreResult();
  if (question["op"] == "import.data") {
    auto request = import.second.writeRequest();
    request.setBytes(AsText(question.body).asBytes());
    kj::Promise<void> written = request.send();
    co_await rpc::Await(written.exclusiveJoin(kj::mv(done)));
    co_return;
  }
  imports_.erase(found);
  import.second.endRequest().send().detach([](kj::Exception &&){});
  co_await rpc::Await(kj::mv(done));
}

}  // namespace splox::gateway::fleet
