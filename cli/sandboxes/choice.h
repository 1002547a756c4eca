// The options that choose a command's sandbox: -s NAME for an existing one, or the SPEC options,
// which describe a new one.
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

// Takes NAME=VALUE entries. `list` must have the same size.
void ReadVariables(std::span<const std::string> given, capnp::List<rpc::Variable>::Builder list);

// Reads SPEC and these two options.
inline constexpr Option kUnmount{
    "--unmount", "DST", "Take away the mount or volume at DST; may be repeated", Option::kRepeated};
inline constexpr Option kUnset{
    "--unset", "NAME", "Take away a variable, secret or label; may be repeated", Option::kRepeated};
void ReadChange(const Arguments& arguments, rpc::SpecChange::Builder change);

// Whether the arguments name a sandbox or a harness.
bool ChoosesHarness(const Arguments& arguments);

// For a command whose argument DIR is a harness. Adds the option that gives DIR to the sandbox.
Arguments WithHarnessOfDir(Arguments arguments);

// `list` must have the same size as `texts`.
void CopyTexts(std::span<const std::string> texts, capnp::List<capnp::Text>::Builder list);

// Both are pipelined: a refusal shows in the first call that is waited for.
rpc::Sandbox::Client GetSandbox(rpc::Node::Client& node, const std::string& name);
rpc::Sandbox::Client CreateSandbox(rpc::Node::Client& node, const std::string& name,
                                   rpc::SandboxSpec::Reader spec, bool unpooled = false);

// The options are read before the sandbox is opened, so that a usage error starts no node.
class SandboxChoice {
 public:
  enum class Defaults : uint8_t { kOfHarness, kNone };  // Whether sandbox.toml is read.

  explicit SandboxChoice(const Arguments& arguments, Defaults defaults = Defaults::kOfHarness);

  rpc::SandboxSpec::Reader spec() { return spec_.getRoot<rpc::SandboxSpec>(); }

  // Opens the sandbox that --sandbox names, or else creates an ephemeral one.
  rpc::Sandbox::Client Open(Connection& connection);

  // Like Open, but if `keep` in the harness's sandbox.toml names a sandbox, creates or reuses that
  // one.
  rpc::Sandbox::Client OpenForRuns(Connection& connection);

  // The sandbox's name, once it has been opened. Empty if it is ephemeral.
  const std::string& name() const { return name_; }

  // Puts into a new sandbox what the spec cannot carry. If that fails, the sandbox is removed.
  void Populate(Connection& connection, rpc::Sandbox::Client& sandbox);

 private:
  std::string name_;
  std::string harness_copy_;
  capnp::MallocMessageBuilder spec_{64};
};

}  // namespace splox::cli
