#include "supervisor/api/servers/node_server.h"

#include <algorithm>
#include <climits>

#include "base/config_advice.h"
#include "base/wording.h"
#include "rpc/cancellation.h"
#include "rpc/image_name.h"
#include "rpc/mention.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/actor_server.h"
#include "supervisor/api/servers/artifact_server.h"
#include "supervisor/api/servers/asked_spec.h"
#include "supervisor/api/servers/audited.h"
#include "supervisor/api/servers/build_server.h"
#include "supervisor/api/servers/byte_streams.h"
#include "supervisor/api/servers/image_server.h"
#include "supervisor/api/servers/node_status.h"
#include "supervisor/api/servers/run_info.h"
#include "supervisor/api/servers/run_server.h"
#include "supervisor/api/servers/sandbox_server.h"
#include "supervisor/api/servers/transfer_server.h"
#include "supervisor/api/servers/usage_report.h"
#include "supervisor/api/servers/volume_server.h"
#include "supervisor/checkpoints/compare.h"
#include "supervisor/checkpoints/steps.h"
#include "supervisor/fleet/membership.h"
#include "supervisor/runs/rewind.h"
#include "supervisor/sandboxes/spec/harness_defaults.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr double kDrainPollSeconds = 0.05;

// Resolves once no agent run and no ephemeral sandbox is left. Fails if the drain is called off.
Task<void> WhenDrained(Node& node) {
  const auto is_ephemeral = [](const auto& sandbox) { return sandbox->identity().ephemeral; };
  while (node.runs.agent_runs() > 0 || std::ranges::any_of(node.sandboxes.List(), is_ephemeral)) {
    co_await node.loop.After(kDrainPollSeconds);
    if (!node.admission.draining()) Fail("the drain was cancelled");
  }
}

class NodeServer final : public Audited<rpc::Node> {
 public:
  NodeServer(Node& node, ClientPtr client, kj::Promise<void> client_left)
      : Audited(node, std::move(client), nullptr), client_left_(client_left.fork()) {}

 protected:
  std::string About(uint16_t method, Context& context) override {
    constexpr uint16_t kCreateSandbox = 2, kGetSandbox = 3;  // Both start with the name.
    if (method != kCreateSandbox && method != kGetSandbox) return "";
    return client_->Qualified(FromWire(context.getParams().getAs<GetSandboxParams>().getName()));
  }

  kj::Promise<void> status(StatusContext context) override {
    WriteStatus(node_, *client_, context.getResults().initStatus());
    return kj::READY_NOW;
  }

  kj::Promise<void> shutdown(ShutdownContext context) override {
    client_->RequireAdmin();
    Record("shutdown");
    return node_.close(context.getParams().getStopSandboxes());
  }

  kj::Promise<void> reload(ReloadContext context) override {
    client_->RequireAdmin();
    return node_.reload(client_->name).then([this, context](const ConfigChanges& changes) mutable {
      const auto write = [](const std::vector<std::string>& keys, auto wire) {
        for (size_t i = 0; i < keys.size(); ++i) wire.set(i, AsText(keys[i]));
      };
      auto results = context.getResults();
      results.setConfigFile(AsText(node_.config.path));
      write(changes.added, results.initAdded(changes.added.size()));
      write(changes.changed, results.initChanged(changes.changed.size()));
      write(changes.removed, results.initRemoved(changes.removed.size()));
      write(changes.need_restart, results.initNeedRestart(changes.need_restart.size()));
    });
  }

  kj::Promise<void> drain(DrainContext context) override {
    rpc::AllowCancellation(context);
    client_->RequireAdmin();
    Record("drain");
    node_.admission.SetDraining(true);
    return context.getParams().getWait() ? WhenDrained(node_).Promise() : kj::READY_NOW;
  }

  kj::Promise<void> undrain(UndrainContext) override {
    client_->RequireAdmin();
    Record("undrain");
    node_.admission.SetDraining(false);
    return kj::READY_NOW;
  }

  kj::Promise<void> events(EventsContext context) override { return Follow(node_.events, context); }

  kj::Promise<void> audit(AuditContext context) override {
    client_->RequireAdmin();
    return Follow(node_.audit, context);
  }

  kj::Promise<void> createSandbox(CreateSandboxContext context) override {
    // A call that is pipelined on this one keeps it from being cancelled, and a clone can be slow.
    return CreateSandbox(context).Promise().exclusiveJoin(
        client_left_.addBranch().then([] { Fail("the client has left"); }));
  }
  Task<void> CreateSandbox(CreateSandboxContext context) {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    std::string name = client_->Qualified(FromWire(params.getName()));
    Defaulted asked{ReadAsked(node_, client_, name, params.getSpec())};
    if (HasDefaults(params.getSpec()))
      asked = co_await FillInAsked(node_, client_, name, asked.spec, params.getSpec());
    if (name.empty() && params.getIfAbsent()) name = client_->Qualified(asked.keep);
    Spec& spec = asked.spec;
    const bool existed = params.getIfAbsent() && node_.sandboxes.Has(name);
    auto created = existed ? node_.sandboxes.Reuse(name, std::move(spec))
                           : Create(name, std::move(spec), params.getUnpooled());
    auto sandbox = co_await created;
    if (!existed) {
      AuditEntry entry(client_->name, "createSandbox", sandbox.get());
      entry.Add("access", DescribeAccess(sandbox->spec())).WriteTo(node_.audit);
    }
    context.getResults().setExisted(existed);
    context.getResults().setSandbox(ServeSandbox(node_, client_, std::move(sandbox)));
  }

  kj::Promise<void> getSandbox(GetSandboxContext context) override {
    auto sandbox =
        node_.sandboxes.Get(WithTenant(FromWire(context.getParams().getName()), client_->tenant));
    context.getResults().setSandbox(ServeSandbox(node_, client_, std::move(sandbox)));
    return kj::READY_NOW;
  }

  kj::Promise<void> listSandboxes(ListSandboxesContext context) override {
    const Labels wanted = ReadLabels(context.getParams().getLabels());
    auto sandboxes = node_.sandboxes.List();
    std::erase_if(sandboxes, [&](const auto& sandbox) {
      return !client_->Sees(sandbox->name()) ||
             !std::ranges::includes(sandbox->spec().labels, wanted);
    });
    auto wire = context.getResults().initSandboxes(sandboxes.size());
    for (size_t i = 0; i < sandboxes.size(); ++i)
      WriteInfo(*sandboxes[i], *client_, context.getParams().getWithUsage(), wire[i]);
    return kj::READY_NOW;
  }

  kj::Promise<void> listRuns(ListRunsContext context) override {
    rpc::AllowCancellation(context);
    return ListRuns(node_, client_, context.getParams(), context.getResults());
  }

  kj::Promise<void> usage(UsageContext context) override {
    rpc::AllowCancellation(context);
    return ReportUsage(node_, client_, context.getParams(), context.getResults());
  }

  kj::Promise<void> usageCounters(UsageCountersContext context) override {
    ReportUsageCounters(node_, *client_, context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> getRun(GetRunContext context) override {
    const std::string id = FromWire(context.getParams().getId());
    auto run = node_.runs.Find(id);
    if (run && client_->Sees(run->sandbox().name())) {
      context.getResults().setRun(ServeRun(node_, client_, run, nullptr));
    } else {
      context.getResults().setRun(
          ServeStoredRun(node_, client_, node_.runs.Record(id, client_->tenant)));
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> resumeRun(ResumeRunContext context) override {
    node_.admission.RequireOpen();
    const RunRecord record =
        node_.runs.Record(FromWire(context.getParams().getId()), client_->tenant);
    if (node_.membership != nullptr && TenantOf(record.sandbox_name) == kFleetTenant) {
      Fail(record.id +
           " belongs to the fleet, where it may have gone on. Resume it there: splox-node runs "
           "resume --fleet " +
           record.id);
    }
    const SandboxPtr sandbox = node_.sandboxes.FindById(record.sandbox_id);
    if (!sandbox) {
      Fail("the sandbox of " + record.id +
           " is gone, and its files with it. To go on in another: splox-node run --chat " +
           record.chat);
    }
    return sandbox->WhenAwake([this, context, id = record.id, sandbox]() mutable {
      context.getResults().setFrom(node_.store.EventCount(id));
      const auto params = context.getParams();
      auto run = node_.runs.Resume(*sandbox, node_.runs.Record(id),
                                   {params.getTimeoutSeconds(), params.getMaxIterations()});
      AuditEntry(client_->name, "resumeRun", sandbox.get()).Add("run", id).WriteTo(node_.audit);
      context.getResults().setRun(ServeRun(node_, client_, std::move(run), nullptr));
    });
  }

  kj::Promise<void> listArtifacts(ListArtifactsContext context) override {
    rpc::AllowCancellation(context);
    return ListArtifacts(node_, client_, FromWire(context.getParams().getRun()),
                         context.getResults());
  }

  kj::Promise<void> readArtifact(ReadArtifactContext context) override {
    return ReadArtifact(node_, *client_, context.getParams(), context.getResults());
  }

  kj::Promise<void> removeArtifact(RemoveArtifactContext context) override {
    return RemoveArtifact(node_, *client_, FromWire(context.getParams().getId()));
  }

  kj::Promise<void> listImages(ListImagesContext context) override {
    ListImages(node_, *client_, context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> createVolume(CreateVolumeContext context) override {
    node_.admission.RequireOpen();
    const std::string name = client_->Qualified(FromWire(context.getParams().getName()));
    auto made = CreateVolume(node_, client_, name, context.getParams().getBytes(),
                             context.getResults().initVolume());
    Entry("createVolume").Add("volume", name).WriteTo(node_.audit);
    return made;
  }

  kj::Promise<void> listVolumes(ListVolumesContext context) override {
    ListVolumes(node_, *client_, context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> removeVolume(RemoveVolumeContext context) override {
    const std::string name = WithTenant(FromWire(context.getParams().getName()), client_->tenant);
    auto removed = RemoveVolume(node_, *client_, name);
    Entry("removeVolume").Add("volume", name).WriteTo(node_.audit);
    return removed;
  }

  kj::Promise<void> inspectImage(InspectImageContext context) override {
    InspectImage(node_, *client_, FromWire(context.getParams().getName()),
                 context.getResults().initImage());
    return kj::READY_NOW;
  }

  kj::Promise<void> knownLayers(KnownLayersContext context) override {
    client_->RequireAdmin();
    context.getResults().setCount(CountKnownLayers(node_, context.getParams().getDigests()));
    return kj::READY_NOW;
  }

  kj::Promise<void> buildImage(BuildImageContext context) override {
    node_.admission.RequireOpen();
    context.getResults().setBuild(ServeImageBuild(node_, client_, context.getParams()));
    return kj::READY_NOW;
  }

  kj::Promise<void> importImage(ImportImageContext context) override {
    client_->RequireAdmin();
    node_.admission.RequireOpen();
    const auto params = context.getParams();
    const std::string name = FromWire(params.getName());
    const std::string source = ValidText(FromWire(params.getSource()).substr(0, PATH_MAX));
    auto job =
        std::make_shared<ImageJob>(node_.image_jobs, name, source.empty() ? "an archive" : source);
    Entry("importImage").Add("image", name).Add("source", source).WriteTo(node_.audit);
    Pipe archive = MakePipe();
    context.getResults().setArchive(ServeInput(node_.loop, std::move(archive.write)));
    context.getResults().setJob(ServeImageJob(node_, client_, job));
    job->Import(std::move(archive.read), FromWire(params.getTag()));
    return kj::READY_NOW;
  }

  kj::Promise<void> removeImage(RemoveImageContext context) override {
    const std::string name = node_.images.NameFor(FromWire(context.getParams().getName()),
                                                  node_.tenants.GrantsOf(client_->tenant));
    if (rpc::BuilderOfImage(name) != client_->tenant) client_->RequireAdmin();
    auto removed = RemoveImage(node_, name);
    Entry("removeImage").Add("image", name).WriteTo(node_.audit);
    return removed.then(
        [context](uint64_t bytes) mutable { context.getResults().setFreedBytes(bytes); });
  }

  kj::Promise<void> pruneImages(PruneImagesContext context) override {
    client_->RequireAdmin();
    Record("pruneImages");
    return PruneImages(node_, context.getParams().getAll(), context.getResults())
        .then([context](uint64_t bytes) mutable { context.getResults().setFreedBytes(bytes); });
  }

  kj::Promise<void> importSandbox(ImportSandboxContext context) override {
    const auto params = context.getParams();
    const std::string name = client_->Qualified(FromWire(params.getName()));
    StartImport(
        node_,
        {client_, name, ReadAsked(node_, client_, name, params.getSpec()), params.getTrust()},
        context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> backup(BackupContext context) override {
    rpc::AllowCancellation(context);
    client_->RequireAdmin();
    Record("backup");
    return SendBackup(node_, context.getParams().getArchive());
  }

  kj::Promise<void> diffRun(DiffRunContext context) override { return DiffRun(context); }
  Task<void> DiffRun(DiffRunContext context) {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    const std::string id = FromWire(params.getId());
    const SandboxPtr sandbox =
        node_.rewinder.SandboxOfSteps(node_.runs.Record(id, client_->tenant));
    co_await AwaitSteps(*sandbox);
    const auto disks = Steps(node_.store, node_.runs.Record(id)).DisksAround(params.getStep());
    AuditEntry(client_->name, "diffRun", sandbox.get()).Add("run", id).WriteTo(node_.audit);
    co_await node_.disk_views.Compare(sandbox, disks.first, disks.second, params.getQuery(),
                                      params.getSink());
  }

  kj::Promise<void> rewindRun(RewindRunContext context) override { return RewindRun(context); }
  Task<void> RewindRun(RewindRunContext context) {
    const auto params = context.getParams();
    const RunRecord record = node_.runs.Record(FromWire(params.getId()), client_->tenant);
    std::string fork = FromWire(params.getFork());
    if (!fork.empty()) {
      node_.admission.RequireOpen();
      fork = client_->NameOfFork(fork, record.sandbox_name);
    }
    AuditEntry entry = Entry("rewindRun");
    entry.About(record.sandbox_name)
        .Add("run", record.id)
        .Add("step", std::to_string(params.getStep()));
    if (!fork.empty()) entry.Add("fork", fork);
    entry.WriteTo(node_.audit);
    const Rewound done = co_await node_.rewinder.Rewind(record.id, params.getStep(), fork);
    WriteRewound(done, context.getResults().initRewound());
  }

  kj::Promise<void> undoRewind(UndoRewindContext context) override {
    const RunRecord record =
        node_.runs.Record(FromWire(context.getParams().getId()), client_->tenant);
    Entry("undoRewind").About(record.sandbox_name).Add("run", record.id).WriteTo(node_.audit);
    return node_.rewinder.Undo(record.id).Promise().then([this, context](Rewound done) mutable {
      WriteRewound(done, context.getResults().initRewound());
    });
  }

  kj::Promise<void> undoTurn(UndoTurnContext context) override {
    const RunRecord record =
        node_.runs.Record(FromWire(context.getParams().getId()), client_->tenant);
    Entry("undoTurn").About(record.sandbox_name).Add("run", record.id).WriteTo(node_.audit);
    return node_.rewinder.UndoTurn(record).Promise().then([this, context](Rewound done) mutable {
      WriteRewound(done, context.getResults().initRewound());
    });
  }

  kj::Promise<void> fleet(FleetContext context) override {
    client_->RequireAdmin();
    if (node_.membership == nullptr)
      Fail("this node is in no fleet. Give its config a [fleet] with the url of a NATS server." +
           std::string(kRestartAdvice));
    Record("fleet");
    return node_.membership->Fleet().Promise().then([context](rpc::Fleet::Client fleet) mutable {
      context.getResults().setFleet(kj::mv(fleet));
    });
  }

  kj::Promise<void> putActor(PutActorContext context) override { return PutActor(context); }
  Task<void> PutActor(PutActorContext context) {
    const auto given = context.getParams().getSpec();
    if (given.totalSize().wordCount * sizeof(capnp::word) > kLargestSpec)
      Fail("an actor's spec is at most 2 MiB");
    const std::string name = WithTenant(FromWire(context.getParams().getName()), client_->tenant);
    const Defaulted asked = co_await FillInAsked(
        node_, client_, name, ReadAsked(node_, client_, name, given.getSandbox()),
        given.getSandbox());
    const Spec& sandbox = asked.spec;
    capnp::MallocMessageBuilder copy, kept;
    copy.setRoot(given);
    copy.getRoot<rpc::ActorSpec>().disownSandbox();
    kept.setRoot(copy.getRoot<rpc::ActorSpec>().asReader());
    const bool existed = co_await node_.actors.Put(name, Serialize(kept), sandbox);
    Entry("putActor")
        .Add("actor", name)
        .Add("access", existed ? "" : DescribeAccess(sandbox))
        .WriteTo(node_.audit);
    context.getResults().setExisted(existed);
    context.getResults().setActor(ServeActor(node_, client_, node_.actors.Get(name)));
  }

  kj::Promise<void> getActor(GetActorContext context) override {
    const std::string name = WithTenant(FromWire(context.getParams().getName()), client_->tenant);
    context.getResults().setActor(ServeActor(node_, client_, node_.actors.Get(name)));
    return kj::READY_NOW;
  }

  kj::Promise<void> listActors(ListActorsContext context) override {
    auto actors = node_.actors.all();
    std::erase_if(actors, [this](const auto& entry) { return !client_->Sees(entry.first); });
    auto wire = context.getResults().initActors(actors.size());
    for (size_t i = 0; const auto& [name, actor] : actors)
      WriteActorInfo(node_, *actor, *client_, wire[i++]);
    return kj::READY_NOW;
  }

  kj::Promise<void> send(SendContext context) override {
    const std::string message = FromWire(context.getParams().getMessage());
    const rpc::Mention mention = rpc::ReadMention(message);
    if (mention.name.empty())
      Fail("the message does not start with \"@NAME\", so it is to no actor.");
    const auto actor = node_.actors.Get(WithTenant(mention.name, client_->tenant));
    context.getResults().setActor(ServeActor(node_, client_, actor));
    return SendTo(node_, actor, client_->name, mention.rest, FromWire(context.getParams().getKey()))
        .then([context](const Actor::Delivery& delivery) mutable {
          WriteDelivery(delivery, context.getResults());
        });
  }

 private:
  void WriteRewound(const Rewound& done, rpc::Rewound::Builder wire) {
    WriteRunInfo(node_.runs.Record(done.run), nullptr, *client_, wire.initRun());
    wire.setStep(done.step);
    wire.setCheckpoint(AsText(done.checkpoint));
  }

  kj::Promise<std::shared_ptr<Sandbox>> Create(const std::string& name, Spec spec, bool unpooled) {
    node_.admission.RequireOpen();
    if (!name.empty()) return node_.sandboxes.CreateNamed(name, std::move(spec), {}, unpooled);
    return node_.sandboxes.CreateEphemeral(std::move(spec), {client_->tenant, unpooled});
  }

  template <typename FollowContext>
  kj::Promise<void> Follow(Ledger& ledger, FollowContext context) {
    rpc::AllowCancellation(context);
    const auto query = context.getParams().getQuery();
    return ledger.Follow({query.getFrom(), query.getWait(),
                          client_->Qualified(FromWire(query.getSandbox())), client_->tenant},
                         context.getParams().getSink());
  }

  kj::ForkedPromise<void> client_left_;
};

}  // namespace

rpc::Node::Client ServeNode(Node& node, ClientPtr client, kj::Promise<void> client_left) {
  return kj::heap<NodeServer>(node, std::move(client), kj::mv(client_left));
}

}  // namespace splox
