// The options that say which sandbox a command means: -s NAME, or a SPEC.
#pragma once

#include <capnp/message.h>

#include <string>

#include "cli/node/connection.h"
#include "cli/sandboxes/spec_options.h"
#include "rpc/node.capnp.h"

namespace splox::cli {

inline constexpr Option kSandboxOrSpec{
    "-s,--sandbox", "NAME", "Use this sandbox (default: a new one by SPEC, for this command)"};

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
