#include "supervisor/api/servers/transfer_server.h"

#include "base/descriptors.h"
#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/audited.h"
#include "supervisor/api/servers/byte_streams.h"
#include "supervisor/api/servers/image_server.h"
#include "supervisor/api/servers/sandbox_server.h"
#include "supervisor/transfer/backup/backup.h"
#include "supervisor/transfer/export.h"

namespace splox {
namespace {

Task<SandboxPtr> ImportAndRecord(Node& node, std::shared_ptr<SandboxImport> import, Fd archive) {
  KJ_DEFER(if (!import->added_image.empty()) PruneReplaced(node, import->added_image));
  const SandboxPtr sandbox = co_await node.importer.Import(import, std::move(archive));
  AuditEntry entry(import->client->name, "importSandbox", sandbox.get());
  entry.Add("access", DescribeAccess(sandbox->spec())).WriteTo(node.audit);
  co_return sandbox;
}

class ImportServer final : public Audited<rpc::SandboxImport> {
 public:
  ImportServer(Node& node, const std::shared_ptr<SandboxImport>& import, Fd archive)
      : Audited(node, import->client, nullptr),
        import_(import),
        done_(node_.loop.RunToEnd<SandboxPtr>(ImportAndRecord(node, import, std::move(archive)))
                  .fork()) {}

 protected:
  std::string About(uint16_t, Context&) override { return import_->name; }

  kj::Promise<void> wait(WaitContext context) override {
    rpc::AllowCancellation(context);
    return done_.addBranch().then([this, context](SandboxPtr sandbox) mutable {
      context.getResults().setSandbox(ServeSandbox(node_, client_, std::move(sandbox)));
      auto warnings = context.getResults().initWarnings(import_->warnings.size());
      for (size_t i = 0; const std::string& each : import_->warnings)
        warnings.set(i++, AsText(each));
    });
  }

 private:
  const std::shared_ptr<SandboxImport> import_;
  kj::ForkedPromise<SandboxPtr> done_;
};

using WriteArchive = std::function<Task<void>(Fd pipe)>;

// While an archive is being written, the disks and artifacts in it keep their space even if they
// are removed. So this fails once the client has left bytes waiting for that many seconds.
Task<void> FailWhenStalled(EventLoop& loop, OutputPump& pump, double seconds) {
  constexpr int kSamples = 10;
  for (int stalled = 0; stalled < kSamples;) {
    const uint64_t before = pump.passed_on();
    const bool had_bytes = pump.pipe().Available() > 0;
    co_await loop.After(seconds / kSamples);
    stalled = had_bytes && pump.passed_on() == before ? stalled + 1 : 0;
  }
  Fail(
      "the client has stopped reading the archive for longer than the node waits, which is "
      "`stalled_reader` in [retention]. Try again.");
}

Task<void> PumpArchive(Node& node, WriteArchive write, rpc::ByteSink::Client sink) {
  EventLoop& loop = node.loop;
  Pipe pipe = MakePipe();
  OutputPump pump(loop, std::move(pipe.read), sink);
  // The pipe is held open here, so the pump ends only when the writer reports its result.
  auto written = write(Duplicate(pipe.write)).Promise().fork();
  kj::Promise<void> pumped = pump.Pump(written).Promise();
  if (const double limit = node.config.retention.stalled_reader; limit > 0) {
    pumped = pumped.exclusiveJoin(FailWhenStalled(loop, pump, limit).Promise());
  }
  co_await pumped;
  co_await written.addBranch();
}

Task<void> SendArchive(Node& node, WriteArchive write, rpc::ByteSink::Client sink) {
  co_await PumpArchive(node, write, sink);
  co_await sink.endRequest().send().ignoreResult();
}

}  // namespace

void StartImport(Node& node, SandboxImport asked,
                 rpc::Node::ImportSandboxResults::Builder results) {
  node.admission.RequireOpen();
  node.sandboxes.CheckFree(asked.name);
  node.space.RequireReserve();
  Pipe archive = MakePipe();
  results.setArchive(ServeInput(node.loop, std::move(archive.write)));
  results.setJob(kj::heap<ImportServer>(node, std::make_shared<SandboxImport>(std::move(asked)),
                                        std::move(archive.read)));
}

kj::Promise<void> SendExport(Node& node, SandboxPtr sandbox, bool with_checkpoints,
                             rpc::ByteSink::Client sink) {
  const auto write = [&node, sandbox, with_checkpoints](Fd pipe) {
    return node.exporter.Export(sandbox, with_checkpoints, std::move(pipe));
  };
  return SendArchive(node, write, kj::mv(sink)).Promise();
}

kj::Promise<void> SendBackup(Node& node, rpc::ByteSink::Client sink) {
  const auto write = [&node](Fd pipe) { return node.backups.BackUp(std::move(pipe)); };
  return SendArchive(node, write, kj::mv(sink)).Promise();
}

}  // namespace splox
