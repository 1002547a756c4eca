// Carries one sandbox's calls of compute tools to one host of [ssh]. See
// docs/guides/work-over-ssh.md.
#pragma once

#include "supervisor/runs/run.h"
#include "supervisor/sandboxes/service_sandboxes.h"
#include "supervisor/tenants/tool_catalog.h"

namespace splox::ssh {

class Relays;

// A service sandbox in which OpenSSH's client runs with the host's key. It can reach nothing but
// that host. Each call is a process of toolhost/python/splox_ssh there, which may in turn have
// native tools run in the relay: to edit a copy of a file, or to give `ssh` a terminal.
//
// A relay belongs to the calling sandbox and not to a run, so that terminals outlive runs as the
// sandbox's own do. It ends with that sandbox's processes, or after a while without use.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  Relay(Relays& relays, Sandbox& caller, const std::string& id);

  // Connects if it must, and answers a call of a compute tool. `arguments` are complete. `seconds`
  // bounds all of it but the wait that they ask for. compute_download writes its file to `output`.
  kj::Promise<ToolResult> Call(std::string tool, const Json& arguments, double seconds,
                               Fd output = Fd());

  // Fails the calls in progress with `why`, and ends the connection and its terminals.
  void Close(const std::string& why);

 private:
  friend Relays;

  Task<ToolResult> Converse(std::string request, double seconds, Fd output);
  Task<ToolResult> CallInRelay(std::string tool, Json arguments);
  Task<void> AwaitIdleness();

  Relays& relays_;
  const std::pair<std::string, std::string> key_;  // This relay's key in Relays.
  const Grants& grants_;
  const SshConfig host_;
  const std::shared_ptr<Sandbox> sandbox_;
  Run run_;  // Native tools need a run. The node does not list this one.
  kj::Own<kj::PromiseFulfiller<void>> closed_;
  int calls_ = 0;
  bool was_used_ = true;
};

// The relays that are open.
class Relays {
 public:
  // Runs a native tool in the sandbox of that run. `arguments` are complete, and outlast the call.
  using CallNative = std::function<kj::Promise<ToolResult>(Run& run, const std::string& tool,
                                                           const Json& arguments)>;

  Relays(EventLoop& loop, const Config& config, const ToolCatalog& catalog,
         ServiceSandboxes& sandboxes, CallNative call_native)
      : loop_(loop),
        config_(config),
        catalog_(catalog),
        sandboxes_(sandboxes),
        call_native_(std::move(call_native)) {}

  // Returns null if the sandbox has no open relay to that host.
  std::shared_ptr<Relay> Find(Sandbox& caller, const std::string& id) const;

  // Returns the open relay, or makes one. `id` must be among HostsOf(caller).
  std::shared_ptr<Relay> Open(Sandbox& caller, const std::string& id);

  void CloseAll(const std::string& why);

  // Closes the relays whose hosts a reload has changed or withdrawn.
  void CloseChanged();
  size_t size() const { return open_.size(); }

 private:
  friend Relay;

  EventLoop& loop_;
  const Config& config_;
  const ToolCatalog& catalog_;
  ServiceSandboxes& sandboxes_;
  const CallNative call_native_;

  // By the id of the sandbox that each serves, and that of its [ssh.ID].
  std::map<std::pair<std::string, std::string>, std::shared_ptr<Relay>> open_;
};

}  // namespace splox::ssh
