#include "supervisor/servers/node_server.h"

#include <unistd.h>

#include <algorithm>

#include "rpc/cancellation.h"
#include "supervisor/sandboxes/shortfalls.h"
#include "supervisor/servers/run_info.h"
#include "supervisor/servers/run_server.h"
#include "supervisor/servers/sandbox_server.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

void WriteArtifact(const ArtifactRecord& record, rpc::ArtifactInfo::Builder info) {
  info.setId(AsText(record.id));
  info.setRun(AsText(record.run));
  info.setSandbox(AsText(record.sandbox_name));
  info.setName(AsText(record.name));
  info.setBytes(record.bytes);
  info.setCreatedAt(record.created_at);
}

class NodeServer final : public rpc::Node::Server {
 public:
  NodeServer(Node& node, kj::Promise<void> client_left)
      : node_(node), client_left_(client_left.fork()) {}

 protected:
  kj::Promise<void> status(StatusContext context) override {
    const Site& site = node_.site;
    const auto sandboxes = node_.sandboxes.List();
    auto status = context.getResults().initStatus();
    status.setName(AsText(site.config.name));
    status.setVersion(SPLOX_VERSION);
    status.setPid(getpid());
    status.setStateDir(AsText(site.state_dir));
    status.setConfigFile(AsText(site.config.path));
    status.setStartedAt(node_.started_at);
    status.setCgroupVersion(site.jailer.unified_cgroups() ? 2 : 1);
    status.setSandboxes(sandboxes.size());
    status.setRunning(std::ranges::count(sandboxes, Sandbox::State::RUNNING, &Sandbox::state));
    status.setPooled(node_.sandboxes.pooled());
    status.setRuns(node_.runs.agent_runs());
    status.setEndingSandboxes(node_.ending_sandboxes());
    const auto found = Shortfalls(site);
    auto shortfalls = status.initShortfalls(found.size());
    for (size_t i = 0; i < found.size(); ++i) {
      shortfalls[i].setLacks(AsText(found[i].lacks));
      shortfalls[i].setCause(AsText(found[i].cause));
      shortfalls[i].setFix(AsText(found[i].fix));
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> shutdown(ShutdownContext context) override {
    return node_.Close(context.getParams().getStopSandboxes());
  }

  kj::Promise<void> createSandbox(CreateSandboxContext context) override {
    // A call that is pipelined on this one keeps it from being cancelled, and a clone can be slow.
    return CreateSandbox(context).Promise().exclusiveJoin(
        client_left_.addBranch().then([] { Fail("the client has left"); }));
  }
  Task<void> CreateSandbox(CreateSandboxContext context) {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    Spec spec = ReadSpec(params.getSpec());
    auto created = params.getName().size() == 0
                       ? node_.sandboxes.CreateEphemeral(std::move(spec), params.getUnpooled())
                       : node_.sandboxes.CreateNamed(FromWire(params.getName()), std::move(spec));
    auto sandbox = co_await created;
    context.getResults().setSandbox(ServeSandbox(node_, std::move(sandbox)));
  }

  kj::Promise<void> getSandbox(GetSandboxContext context) override {
    auto sandbox = node_.sandboxes.Get(FromWire(context.getParams().getName()));
    context.getResults().setSandbox(ServeSandbox(node_, std::move(sandbox)));
    return kj::READY_NOW;
  }

  kj::Promise<void> listSandboxes(ListSandboxesContext context) override {
    const auto sandboxes = node_.sandboxes.List();
    auto wire = context.getResults().initSandboxes(sandboxes.size());
    for (size_t i = 0; i < sandboxes.size(); ++i) WriteInfo(*sandboxes[i], wire[i]);
    return kj::READY_NOW;
  }

  kj::Promise<void> listRuns(ListRunsContext context) override {
    const auto params = context.getParams();
    const RunFilter filter{.sandbox_name = FromWire(params.getSandbox()),
                           .chat = FromWire(params.getChat()),
                           .limit = params.getLimit()};
    const std::vector<RunRecord> records = node_.site.store.Runs(filter);
    auto standing = node_.runs.List();
    std::erase_if(standing, [&](const auto& run) {
      const bool matches = filter.chat.empty() && (filter.sandbox_name.empty() ||
                                                   filter.sandbox_name == run->sandbox().name());
      return !matches || run->events() != nullptr || run->approvals().empty();
    });
    auto wire = context.getResults().initRuns(standing.size() + records.size());
    size_t next = 0;
    for (const auto& run : standing) WriteRunInfo(node_, *run, wire[next++]);
    for (const RunRecord& record : records)
      WriteRunInfo(record, node_.runs.Find(record.id).get(), wire[next++]);
    return kj::READY_NOW;
  }

  kj::Promise<void> getRun(GetRunContext context) override {
    const std::string id = FromWire(context.getParams().getId());
    auto run = node_.runs.Find(id);
    context.getResults().setRun(run ? ServeRun(node_, run, nullptr)
                                    : ServeStoredRun(node_, node_.runs.Record(id)));
    return kj::READY_NOW;
  }

  kj::Promise<void> resumeRun(ResumeRunContext context) override {
    if (node_.closing()) Fail("the node is shutting down");
    const RunRecord record = node_.runs.Record(FromWire(context.getParams().getId()));
    const auto sandboxes = node_.sandboxes.List();
    const auto sandbox = std::ranges::find(sandboxes, record.sandbox_id, &Sandbox::id);
    if (sandbox == sandboxes.end()) {
      Fail("the sandbox of " + record.id +
           " is gone, and its files with it. To go on in another: splox-node run --chat " +
           record.chat);
    }
    context.getResults().setFrom(node_.site.store.EventCount(record.id));
    context.getResults().setRun(ServeRun(node_, node_.runs.Resume(**sandbox, record), nullptr));
    return kj::READY_NOW;
  }

  kj::Promise<void> listArtifacts(ListArtifactsContext context) override {
    const auto records = node_.site.store.Artifacts(FromWire(context.getParams().getRun()));
    auto wire = context.getResults().initArtifacts(records.size());
    for (size_t i = 0; i < records.size(); ++i) WriteArtifact(records[i], wire[i]);
    return kj::READY_NOW;
  }

  kj::Promise<void> readArtifact(ReadArtifactContext context) override {
    Artifacts& artifacts = node_.site.artifacts;
    const std::string id = FromWire(context.getParams().getId());
    WriteArtifact(artifacts.Find(id), context.getResults().initInfo());
    return artifacts.Read(id, context.getParams().getOffset())
        .then([context](const std::string& bytes) mutable {
          context.getResults().setBytes(AsData(bytes));
        });
  }

  kj::Promise<void> removeArtifact(RemoveArtifactContext context) override {
    return node_.site.artifacts.Remove(FromWire(context.getParams().getId()));
  }

 private:
  Node& node_;
  kj::ForkedPromise<void> client_left_;
};

}  // namespace

rpc::Node::Client ServeNode(Node& node, kj::Promise<void> client_left) {
  return kj::heap<NodeServer>(node, kj::mv(client_left));
}

}  // namespace splox
