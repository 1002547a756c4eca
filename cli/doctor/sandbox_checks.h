// The checks that `doctor` makes through the RPC alone, by building sandboxes.
#pragma once

#include <functional>
#include <set>

#include "cli/doctor/finding.h"
#include "cli/node/connection.h"

namespace splox::cli::doctor {

class SandboxChecks {
 public:
  // `sees_host` means that the caller checks the host's programs and free space itself.
  SandboxChecks(Connection& connection, bool sees_host)
      : connection_(connection), sees_host_(sees_host) {}

  Findings Run();

  // Whether the node answered, but could not run a command.
  bool cannot_build() const { return cannot_build_; }

 private:
  struct Ran {
    rpc::Exit::Kind kind;
    int code;
    std::string output;
    std::string message;
  };

  using Check = Finding (SandboxChecks::*)();

  bool Try(const char* name, Check check);

  Finding CheckNode();
  Finding CheckStoredDisks();
  Finding CheckSandbox();
  Finding CheckFilter();
  Finding CheckMemory();
  Finding CheckCpu();
  Finding CheckProcesses();
  Finding CheckOpenFiles();
  Finding CheckDisk();
  Finding CheckPrograms();
  Finding CheckHostImage();

  rpc::Sandbox::Client Create(const std::string& name,
                              const std::function<void(rpc::SandboxSpec::Builder)>& describe);
  Ran RunScript(rpc::Sandbox::Client sandbox, std::string_view script);

  // Throws if the node takes too long.
  template <typename T>
  T Await(kj::Promise<T>&& answer);

  Connection& connection_;
  bool sees_host_;
  bool cannot_build_ = false;
  std::set<std::string> lacking_;
  Findings findings_;
  Findings more_;  // Further findings of the current check.
  rpc::Sandbox::Client plain_ = nullptr;
};

}  // namespace splox::cli::doctor
