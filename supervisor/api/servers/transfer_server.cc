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

Task<void> PumpArchive(EventLoop& loop, WriteArchive write, rpc::ByteSink::Client sink) {
  Pipe pipe = MakePipe();
  OutputPump pump(loop, std::move(pipe.read), sink);
  // The pipe is held open here, so the pump ends only when the writer reports its result.
  auto written = write(Duplicate(pipe.write)).Promise().fork();
  co_await pump.Pump(written);
  co_await written.addBranch();
}

Task<void> SendArchive(EventLoop& loop, WriteArchive write, rpc::ByteSink::Client sink) {
  co_await PumpArchive(loop, write, sink);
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
  return SendArchive(node.loop, write, kj::mv(sink)).Promise();
}

kj::Promise<void> SendBackup(Node& node, rpc::ByteSink::Client sink) {
  const auto write = [&node](Fd pipe) { return node.backups.BackUp(std::move(pipe)); };
  return SendArchive(node.loop, write, kj::mv(sink)).Promise();
}

}  // namespace splox
