// The options that say which sandbox a command means: -s NAME, or a SPEC.
#pragma once

#include <capnp/message.h>

#include <string>

#include "cli/node/connection.h"
#include "rpc/node.capnp.h"

namespace splox::cli {

inline constexpr Option kSandboxOrSpec{
    "-s,--sandbox", "NAME", "Use this sandbox (default: a new one by SPEC, for this command)"};

inline constexpr Option kSpecOptions[] = {
    {"--image", "IMAGE", "The root file system (default: host)"},
    {"--harness", "DIR[:rw]", "Show this directory as ~/harness: live, read-only unless :rw"},
    {"--harness-git", "URL[#REF]", "Clone this repository to ~/harness, as its own checkout"},
    {"--harness-copy", "DIR", "Copy this directory to ~/harness, also on a remote node"},
    {"--mount", "SRC:DST[:rw]", "Show a host path at DST, the same way; may be repeated",
     Option::kRepeated},
    {"--memory", "SIZE", "Limit memory, such as 512M"},
    {"--cpus", "N", "Limit processor time, such as 1.5"},
    {"--pids", "N", "Limit processes and threads"},
    {"--disk", "SIZE", "Limit what the sandbox can write, such as 10G"},
    {"--net", "KIND", "none (the default), allow (through a proxy, by rules) or routed"},
    {"--allow", "HOST[:PORT]", "Let it reach a name, *.name, address or CIDR; may be repeated",
     Option::kRepeated},
    {"--idle", "TIME", "Stop it after this long without work, until its next call"},
    {"--label", "K=V", "Give it a label, to list it by; may be repeated", Option::kRepeated},
    {"--env", "K=V", "Set a variable for every command; may be repeated", Option::kRepeated},
    {"--secret", "KEY", "Set a variable from the config's [secrets.KEY]; may be repeated",
     Option::kRepeated},
    {"--memory-scope", "NAME", "Share remembered chats and notes with others of this scope"},
    {"--debugging", "", "Allow ptrace, for gdb and strace"},
};
inline constexpr OptionGroup kSpecGroup{"SPEC", kSpecOptions};

// In the order of rpc::Network.
inline constexpr const char* kNetworkNames[] = {"", "none", "allow", "routed"};

// Throws UsageError. Host paths become absolute.
void ReadSpec(const Arguments& arguments, rpc::SandboxSpec::Builder spec);
void ReadLabels(const Arguments& arguments, rpc::SandboxSpec::Builder spec);
rpc::Network ReadNetwork(const Arguments& arguments);

// Whether they name a sandbox or a harness.
bool ChoosesHarness(const Arguments& arguments);

// For a command whose argument DIR is a harness: the option that gives it to a sandbox.
Arguments WithHarnessOfDir(Arguments arguments);

// Into a list of that size.
void CopyTexts(std::span<const std::string> texts, capnp::List<capnp::Text>::Builder list);

// Both are pipelined: a refusal shows in the first call that is waited for.
rpc::Sandbox::Client GetSandbox(rpc::Node::Client& node, const std::string& name);
rpc::Sandbox::Client CreateSandbox(rpc::Node::Client& node, const std::string& name,
                                   rpc::SandboxSpec::Reader spec, bool unpooled = false);

// Read apart from its use, so that a usage error starts no node.
class SandboxChoice {
 public:
  enum class Defaults : uint8_t { kOfHarness, kNone };  // Whether sandbox.toml is read.

  explicit SandboxChoice(const Arguments& arguments, Defaults defaults = Defaults::kOfHarness);

  rpc::SandboxSpec::Reader spec() { return spec_.getRoot<rpc::SandboxSpec>(); }

  // The one named by --sandbox, or else a new ephemeral one.
  rpc::Sandbox::Client Open(Connection& connection);

  // The same, but a sandbox that `keep` in the harness's sandbox.toml names is made or used.
  rpc::Sandbox::Client OpenForRuns(Connection& connection);

  // Its name, once it has been opened. Empty if it is ephemeral.
  const std::string& name() const { return name_; }

  // Puts into a new sandbox what the spec cannot carry. If that fails, the sandbox is removed.
  void Furnish(Connection& connection, rpc::Sandbox::Client& sandbox);

 private:
  std::string name_;
  std::string harness_copy_;
  capnp::MallocMessageBuilder spec_{64};
};

}  // namespace splox::cli
