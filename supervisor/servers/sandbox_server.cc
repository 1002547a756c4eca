#include "supervisor/servers/sandbox_server.h"

#include "supervisor/servers/process_server.h"
#include "supervisor/servers/run_server.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

class SandboxServer final : public rpc::Sandbox::Server {
 public:
  SandboxServer(Node& node, std::shared_ptr<Sandbox> sandbox)
      : node_(node), sandbox_(std::move(sandbox)) {}

 protected:
  kj::Promise<void> inspect(InspectContext context) override {
    auto info = context.getResults().initInfo();
    WriteInfo(*sandbox_, info);
    if (sandbox_->state() != Sandbox::State::RUNNING) return kj::READY_NOW;
    const jail::Usage usage = sandbox_->jail().ReadUsage();
    auto wire = info.initUsage();
    wire.setMemoryBytes(usage.memory_bytes);
    wire.setCpuMicroseconds(usage.cpu_microseconds);
    wire.setProcesses(usage.processes);
    return kj::READY_NOW;
  }

  kj::Promise<void> start(StartContext) override {
    if (node_.closing()) Fail("the node is shutting down");
    return sandbox_->Start();
  }

  kj::Promise<void> stop(StopContext) override {
    if (!sandbox_->identity().ephemeral) return sandbox_->Stop();
    Fail("an ephemeral sandbox would lose its files if it stopped. Remove it instead.");
  }

  kj::Promise<void> remove(RemoveContext) override { return node_.sandboxes.Remove(sandbox_); }

  kj::Promise<void> exec(ExecContext context) override {
    StartProcess(sandbox_, context.getParams(), context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> copyIn(CopyInContext context) override {
    StartCopyIn(sandbox_, context.getParams(), context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> copyOut(CopyOutContext context) override {
    StartCopyOut(sandbox_, context.getParams(), context.getResults());
    return kj::READY_NOW;
  }

  kj::Promise<void> standingRun(StandingRunContext context) override {
    auto run = node_.runs.Standing(*sandbox_, FromWire(context.getParams().getName()));
    context.getResults().setRun(ServeRun(node_, std::move(run), sandbox_));
    return kj::READY_NOW;
  }

  kj::Promise<void> startRun(StartRunContext context) override {
    if (node_.closing()) Fail("the node is shutting down");
    auto run = node_.runs.StartAgent(*sandbox_, context.getParams().getRequest());
    context.getResults().setRun(ServeRun(node_, std::move(run), sandbox_));
    return kj::READY_NOW;
  }

 private:
  Node& node_;
  std::shared_ptr<Sandbox> sandbox_;
};

}  // namespace

rpc::Sandbox::Client ServeSandbox(Node& node, std::shared_ptr<Sandbox> sandbox) {
  return kj::heap<SandboxServer>(node, std::move(sandbox));
}

void WriteInfo(Sandbox& sandbox, rpc::SandboxInfo::Builder info) {
  info.setName(AsText(sandbox.name()));
  info.setId(AsText(sandbox.id()));
  info.setEphemeral(sandbox.identity().ephemeral);
  info.setState(sandbox.state());
  info.setCreatedAt(sandbox.identity().created_at);
  WriteSpec(sandbox.spec(), info.initSpec());
  if (sandbox.state() != Sandbox::State::RUNNING) return;
  info.setPid(sandbox.jail().pid());
  info.setFirstHostId(sandbox.jail().first_host_id());
}

}  // namespace splox
