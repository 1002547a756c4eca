// The way from one sandbox to one host of [ssh]. See docs/guides/work-over-ssh.md.
#pragma once

#include "supervisor/runs/run.h"

namespace splox::ssh {

// A service sandbox in which OpenSSH's client runs with the host's key. It can reach nothing but
// that host. Each call is a process of toolhost/python/splox_ssh there, which may in turn have
// native tools run in the relay: to edit a copy of a file, or to give `ssh` a terminal.
//
// A relay belongs to the calling sandbox and not to a run, so that terminals outlive runs as the
// sandbox's own do. It ends with that sandbox's processes, or after a while without use.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  // Null if there is none.
  static std::shared_ptr<Relay> Find(Sandbox& caller, const std::string& id);

  // Makes one if there is none. `id` is that of a host which the caller is granted.
  static std::shared_ptr<Relay> Open(Sandbox& caller, const std::string& id);

  Relay(Sandbox& caller, const std::string& id);

  // Connects if it must, and answers a call of a compute tool. `arguments` are complete. `seconds`
  // bounds all of it but the wait that they ask for. compute_download writes its file to `output`.
  kj::Promise<ToolResult> Call(std::string tool, const Json& arguments, double seconds,
                               Fd output = Fd());

  // Fails the calls in progress with `why`, and ends the connection and its terminals.
  void Close(const std::string& why);

 private:
  Task<ToolResult> Converse(std::string request, double seconds, Fd output);
  Task<ToolResult> CallInRelay(std::string tool, Json arguments);
  Task<void> AwaitIdleness();

  Site& site_;
  const std::pair<std::string, std::string> key_;  // In Site::ssh_relays.
  const SshConfig& host_;
  const std::shared_ptr<Sandbox> sandbox_;
  Run run_;  // For the native tools. It is none of the node's runs.
  kj::Own<kj::PromiseFulfiller<void>> closed_;
  int calls_ = 0;
  bool was_used_ = true;
};

void CloseAllRelays(Site& site, const std::string& why);

}  // namespace splox::ssh
