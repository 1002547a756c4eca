// Keeps a tool host started in a sandbox that has a harness, so that the sandbox's next run does
// not have to wait for Python.
#pragma once

#include <memory>

#include "supervisor/sandboxes/commands/installer.h"
#include "toolhost/tool_host.h"

namespace splox {

class StandbyToolHost {
 public:
  explicit StandbyToolHost(Sandbox& sandbox) : sandbox_(sandbox), installer_(sandbox) {}

  // Starts a tool host, unless one is waiting or the sandbox has no harness or no processes.
  void Prepare();

  // Hands the waiting tool host to a run. Returns null if Prepare() cannot start one.
  std::unique_ptr<toolhost::ToolHost> Take();

  // Ends the waiting tool host.
  void Discard() { waiting_ = nullptr; }

  // Waits until the tool host has listed the harness's files. It runs none of them.
  Task<void> ScanHarness();

  // Brings ~/skills up to date for a command that passes through no tool host. This never fails.
  kj::Promise<void> UpdateSkills();

  Installer& installer() { return installer_; }

 private:
  Sandbox& sandbox_;
  Installer installer_;
  std::unique_ptr<toolhost::ToolHost> waiting_;
};

}  // namespace splox
