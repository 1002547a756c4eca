#include "supervisor/sandboxes/commands/standby_tool_host.h"

#include "base/names.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

void StandbyToolHost::Prepare() {
  if (!sandbox_.spec().has_harness() || waiting_ || !sandbox_.has_processes()) return;
  waiting_ = std::make_unique<toolhost::ToolHost>(sandbox_.jail(), sandbox_.environment().Entries(),
                                                  RandomId(16),
                                                  std::bind_front(&Installer::Apply, &installer_));
}

std::unique_ptr<toolhost::ToolHost> StandbyToolHost::Take() {
  Prepare();
  return std::move(waiting_);
}

Task<void> StandbyToolHost::ScanHarness() {
  std::unique_ptr<toolhost::ToolHost> host = Take();  // A stop would destroy `waiting_`.
  if (!host) sandbox_.state().RefuseAsNotRunning(sandbox_.name());
  const ToolResult scanned =
      co_await host->Rescan(sandbox_.grants().config.tool_timeout, toolhost::ToolHost::Use::kIdle);
  if (!scanned.ok()) Fail(scanned.text);
  if (sandbox_.has_processes()) waiting_ = std::move(host);
}

// If no tool host waits, a run has taken it, and that one updates the skills before each call.
kj::Promise<void> StandbyToolHost::UpdateSkills() {
  if (!waiting_) return kj::READY_NOW;
  return waiting_->UpdateSkills();
}

}  // namespace splox
