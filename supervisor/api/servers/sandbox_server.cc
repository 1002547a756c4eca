#include "supervisor/api/servers/sandbox_server.h"

#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/asked_spec.h"
#include "supervisor/api/servers/audited.h"
#include "supervisor/api/servers/image_server.h"
#include "supervisor/api/servers/process_server.h"
#include "supervisor/api/servers/run_server.h"
#include "supervisor/api/servers/transfer_server.h"
#include "supervisor/checkpoints/compare.h"
#include "supervisor/sandboxes/commit.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"

namespace splox {
namespace {

constexpr size_t kLongestNote = 1 << 20;

void WriteCheckpoint(const CheckpointRecord& record, rpc::CheckpointInfo::Builder info) {
  info.setLabel(AsText(record.label));
  info.setAutomatic(record.automatic());
  info.setReason(AsText(record.reason));
  info.setCreatedAt(record.created_at);
}

class SandboxServer final : public Audited<rpc::Sandbox> {
 public:
  SandboxServer(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox)
      : Audited(node, std::move(client), sandbox.get()), sandbox_(std::move(sandbox)) {}

 protected:
  kj::Promise<void> inspect(InspectContext context) override {
    WriteInfo(*sandbox_, *client_, true, context.getResults().initInfo());
    return kj::READY_NOW;
  }

  kj::Promise<void> start(StartContext) override {
    if (!sandbox_->has_processes()) node_.admission.RequireOpen();
    Record("start");
    return sandbox_->Start();
  }

  kj::Promise<void> stop(StopContext) override {
    if (sandbox_->identity().ephemeral) {
      Fail("an ephemeral sandbox would lose its files if it stopped. Remove it instead.");
    }
    Record("stop");
    return sandbox_->Stop();
  }

  kj::Promise<void> pause(PauseContext) override {
    Record("pause");
    return sandbox_->freezer().Pause();
  }

  kj::Promise<void> resume(ResumeContext) override {
    Record("resume");
    return sandbox_->freezer().Resume();
  }

  kj::Promise<void> remove(RemoveContext) override {
    Record("remove");
    return node_.sandboxes.Remove(sandbox_);
  }

  kj::Promise<void> exec(ExecContext context) override {
    auto start = [this, context]() mutable {
      StartProcess(node_, client_, sandbox_, context.getParams(), context.getResults());
    };
    if (!sandbox_->spec().has_harness()) return sandbox_->WhenAwake(start);
    auto updated = sandbox_->WhenAwake([this] { return sandbox_->tool_host().UpdateSkills(); });
    return updated.then([this, start] { return sandbox_->WhenAwake(start); });
  }

  kj::Promise<void> copyIn(CopyInContext context) override {
    return sandbox_->WhenAwake([this, context]() mutable {
      StartCopyIn(node_, client_, sandbox_, context.getParams(), context.getResults());
    });
  }

  kj::Promise<void> copyOut(CopyOutContext context) override { return CopyOut(context); }
  Task<void> CopyOut(CopyOutContext context) {
    try {
      auto woken = sandbox_->WhenAwake([] {});
      co_await woken;
    } catch (...) {
      if (sandbox_->identity().ephemeral) throw;
    }
    ScratchJail::Ptr copy;
    if (!sandbox_->state().is_running())
      copy = co_await node_.disk_views.ViewCopy(sandbox_, "", nullptr);
    StartCopyOut(node_, client_, sandbox_, copy, context.getParams(), context.getResults());
  }

  kj::Promise<void> standingRun(StandingRunContext context) override {
    return sandbox_->WhenAwake([this, context]() mutable {
      auto run = node_.runs.Standing(*sandbox_, FromWire(context.getParams().getName()));
      context.getResults().setRun(ServeRun(node_, client_, std::move(run), sandbox_));
    });
  }

  kj::Promise<void> startRun(StartRunContext context) override {
    return node_.store.database().WhenWritable([this, context] { return StartRun(context); });
  }
  kj::Promise<void> StartRun(StartRunContext context) {
    return sandbox_->WhenAwake([this, context]() mutable {
      node_.admission.RequireOpen();
      auto run = node_.runs.StartAgent(*sandbox_, context.getParams().getRequest());
      Entry("startRun").Add("run", run->id()).WriteTo(node_.audit);
      context.getResults().setRun(ServeRun(node_, client_, std::move(run), sandbox_));
    });
  }

  kj::Promise<void> commit(CommitContext context) override {
    client_->RequireAdmin();
    node_.admission.RequireOpen();
    if (sandbox_->spec().is_bare) sandbox_->disk().Require();
    const std::string image = FromWire(context.getParams().getImage());
    auto job = std::make_shared<ImageJob>(node_.image_jobs, image, "sandbox " + sandbox_->name());
    Entry("commit").Add("image", image).WriteTo(node_.audit);
    context.getResults().setJob(ServeImageJob(node_, client_, job));
    CommitSandbox(*job, sandbox_);
    return kj::READY_NOW;
  }

  kj::Promise<void> changeNetwork(ChangeNetworkContext context) override {
    const auto change = [this, params = context.getParams()](const NetworkSpec& had) {
      NetworkSpec asked = had.Changed(params);
      if (!client_->admin()) CheckNetwork(sandbox_->grants(), asked, had);
      Entry("changeNetwork").Add("access", "net " + asked.Text()).WriteTo(node_.audit);
      return asked;
    };
    return sandbox_->ChangeNetwork(change);
  }

  kj::Promise<void> update(UpdateContext context) override {
    const auto change = [this, wire = context.getParams().getChange()](const Spec& had) {
      Spec spec =
          node_.sandboxes.AdmitChange(*sandbox_, ReadChange(node_, client_, *sandbox_, had, wire));
      Entry("update").Add("access", DescribeAccess(spec)).WriteTo(node_.audit);
      return spec;
    };
    return sandbox_->Update(change).then(
        [context](const std::vector<std::string>& pending) mutable {
          auto wire = context.getResults().initPending(pending.size());
          for (size_t i = 0; i < pending.size(); ++i) wire.set(i, AsText(pending[i]));
        });
  }

  kj::Promise<void> checkpoint(CheckpointContext context) override {
    const std::string label = FromWire(context.getParams().getLabel());
    Entry("checkpoint").Add("label", label).WriteTo(node_.audit);
    return node_.checkpoints.Create(sandbox_, label).Promise().then([context](auto made) mutable {
      WriteCheckpoint(made, context.getResults().initCheckpoint());
    });
  }

  kj::Promise<void> listCheckpoints(ListCheckpointsContext context) override {
    sandbox_->disk().Require();
    std::vector<CheckpointRecord> records = node_.store.checkpoints().Of(sandbox_->id());
    std::ranges::reverse(records);
    return node_.checkpoints.Measure(*sandbox_, records)
        .then([context, records](auto sizes) mutable {
          auto wire = context.getResults().initCheckpoints(records.size());
          for (size_t i = 0, at = records.size(); at-- > 0; ++i) {
            WriteCheckpoint(records[at], wire[i]);
            wire[i].setBytes(sizes[at]);
          }
        });
  }

  kj::Promise<void> removeCheckpoint(RemoveCheckpointContext context) override {
    const CheckpointRecord record = Find(context.getParams().getLabel());
    Entry("removeCheckpoint").Add("label", record.label).WriteTo(node_.audit);
    return node_.checkpoints.Remove({record});
  }

  kj::Promise<void> restore(RestoreContext context) override {
    const CheckpointRecord record = Find(context.getParams().getLabel());
    Entry("restore").Add("label", record.label).WriteTo(node_.audit);
    auto restored =
        node_.checkpoints.Restore(sandbox_, record.disk, "restore of " + record.label, [](auto&) {})
            .Promise();
    return restored.then(
        [context](auto undo) mutable { WriteCheckpoint(undo, context.getResults().initUndo()); });
  }

  kj::Promise<void> diff(DiffContext context) override {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    const std::string from = Find(params.getFrom()).disk, to = DiskAt(params.getTo());
    Record("diff");
    return node_.disk_views.Compare(sandbox_, from, to, params.getQuery(), params.getSink());
  }

  kj::Promise<void> fork(ForkContext context) override {
    node_.admission.RequireOpen();
    const auto params = context.getParams();
    const std::string name = client_->NameOfFork(FromWire(params.getName()), sandbox_->name());
    const Spec spec = ReadChange(node_, client_, *sandbox_, sandbox_->spec(), params.getChange());
    auto made = node_.sandboxes.CreateNamed(
        name, spec, node_.checkpoints.ForkOf(sandbox_, DiskAt(params.getAt())));
    Entry("fork").Add("fork", name).Add("access", DescribeAccess(spec)).WriteTo(node_.audit);
    return made.then([this, context](SandboxPtr fork) mutable {
      context.getResults().setSandbox(ServeSandbox(node_, client_, std::move(fork)));
    });
  }

  kj::Promise<void> exportTo(ExportToContext context) override {
    rpc::AllowCancellation(context);
    Record("export");
    return SendExport(node_, sandbox_, !context.getParams().getNoCheckpoints(),
                      context.getParams().getArchive());
  }

  kj::Promise<void> setNote(SetNoteContext context) override {
    const std::string note = FromWire(context.getParams().getNote());
    if (note.size() > kLongestNote) Fail("a note is at most 1 MiB");
    node_.store.ChangeNote(sandbox_->id(), note);
    sandbox_->note = note;
    return kj::READY_NOW;
  }

  kj::Promise<void> sharePort(SharePortContext context) override {
    if (!node_.sandboxes.FindById(sandbox_->id())) Fail("the sandbox has been removed");
    const Share share = node_.shares.Add(sandbox_->id(), context.getParams().getPort(),
                                         !sandbox_->identity().ephemeral);
    Entry("sharePort").Add("port", std::to_string(share.port)).WriteTo(node_.audit);
    WriteShare(share, context.getResults().initShare());
    return kj::READY_NOW;
  }

  kj::Promise<void> revokePort(RevokePortContext context) override {
    const uint16_t port = context.getParams().getPort();
    if (!node_.shares.Revoke(sandbox_->id(), port, Shares::Which::kAll))
      Fail("port " + std::to_string(port) + " is not shared.");
    Entry("revokePort").Add("port", std::to_string(port)).WriteTo(node_.audit);
    return node_.store.database().Sync(node_.loop);
  }

  kj::Promise<void> listShares(ListSharesContext context) override {
    const std::vector<Share> shares = node_.shares.Of(sandbox_->id());
    auto wire = context.getResults().initShares(shares.size());
    for (size_t i = 0; i < shares.size(); ++i) WriteShare(shares[i], wire[i]);
    return kj::READY_NOW;
  }

  kj::Promise<void> useFile(UseFileContext context) override {
    return sandbox_->WhenAwake([this, context]() mutable {
      StartFileUse(node_, client_, sandbox_, context.getParams(), context.getResults());
    });
  }

 private:
  void WriteShare(const Share& share, rpc::Share::Builder wire) {
    wire.setPort(share.port);
    wire.setUrl(AsText(node_.shares.UrlOf(share.token)));
    wire.setExpiresAt(share.expires_at);
    wire.setToken(AsText(share.token));
  }

  CheckpointRecord Find(capnp::Text::Reader label) {
    sandbox_->disk().Require();
    return node_.checkpoints.Find(*sandbox_, FromWire(label));
  }

  std::string DiskAt(capnp::Text::Reader label) {
    return label.size() == 0 ? "" : Find(label).disk;
  }

  std::shared_ptr<Sandbox> sandbox_;
};

}  // namespace

rpc::Sandbox::Client ServeSandbox(Node& node, ClientPtr client, std::shared_ptr<Sandbox> sandbox) {
  return kj::heap<SandboxServer>(node, std::move(client), std::move(sandbox));
}

void WriteInfo(Sandbox& sandbox, const Client& client, bool with_usage,
               rpc::SandboxInfo::Builder info) {
  info.setName(AsText(client.Shown(sandbox.name())));
  info.setId(AsText(sandbox.id()));
  info.setEphemeral(sandbox.identity().ephemeral);
  info.setState(sandbox.state().reported());
  info.setCreatedAt(sandbox.identity().created_at);
  WriteSpec(sandbox.spec(), info.initSpec());
  info.setAsleep(sandbox.state().asleep());
  info.setWaitsForSpace(sandbox.state().waits_for_space());
  info.setDiskErrors(!sandbox.identity().ephemeral && sandbox.disk().HasErrors());
  info.setNote(AsText(sandbox.note));
  if (!sandbox.has_processes()) return;
  if (with_usage) {
    const jail::Usage usage = sandbox.jail().ReadUsage();
    auto wire = info.initUsage();
    wire.setMemoryBytes(usage.memory_bytes);
    wire.setCpuMicroseconds(usage.cpu_microseconds);
    wire.setProcesses(usage.processes);
  }
  const uint64_t host_version = sandbox.jail().facts().host_version();
  info.setHostChanged(host_version != 0 && host_version != images::HostImage::Version());
  info.setAddress(sandbox.link().Address());
  if (!client.admin()) return;
  info.setPid(sandbox.jail().pid());
  info.setFirstHostId(sandbox.jail().first_host_id());
}

}  // namespace splox
