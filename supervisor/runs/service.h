// A *service* is the process that runs a package's Python code for one run.
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/sandboxes/service_sandboxes.h"

namespace splox {

// A tool host for one package. It has a sandbox of its own, unless the package runs in the caller's
// sandbox. It starts on the first call, and ends after a while without calls.
class Service : public std::enable_shared_from_this<Service> {
 public:
  // Without a `run` it can only describe the package, and has no network.
  Service(EventLoop& loop, ServiceSandboxes& sandboxes, PackageConfig package, Run* run)
      : loop_(loop), sandboxes_(sandboxes), package_(std::move(package)), run_(run) {}
  ~Service() noexcept { Stop(); }

  const std::string& key() const { return package_.key; }
  const PackageConfig& package() const { return package_; }

  // Returns null unless the service's own sandbox is running. No client can name that sandbox.
  Sandbox* own_sandbox() {
    return sandbox_ && sandbox_->has_processes() ? sandbox_.get() : nullptr;
  }

  Task<ToolResult> Describe();
  Task<ToolResult> Call(std::string tool, std::string arguments, double timeout_seconds);

 private:
  bool is_in_callers() const { return run_ != nullptr && package_.in_sandbox; }
  std::string Folder() const;
  std::string ReadSettings(const std::string& tool);
  std::shared_ptr<Sandbox> MakeSandbox() const;
  Task<ToolResult> Ask(std::string request, double timeout_seconds);
  void Stop();

  EventLoop& loop_;
  ServiceSandboxes& sandboxes_;
  const PackageConfig package_;
  Run* const run_;
  Secrets credentials_{{}};
  std::shared_ptr<Sandbox> sandbox_;
  std::shared_ptr<toolhost::ToolHost> host_;
  int calls_ = 0;
  kj::Promise<void> expiry_ = nullptr;
};

}  // namespace splox
