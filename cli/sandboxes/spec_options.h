// The options that describe a new sandbox, which the help calls SPEC, and the field that each sets.
#pragma once

#include <algorithm>
#include <array>

#include "cli/command.h"
#include "rpc/node.capnp.h"

namespace splox::cli {

struct SpecOption {
  Option option;

  // Sets the field, whether or not the option was given. It is null for an option whose value has
  // several parts or depends on other options: ReadSpec() in choice.cc parses those.
  void (*read)(const Arguments& given, std::string_view key,
               rpc::SandboxSpec::Builder spec) = nullptr;
};

inline constexpr SpecOption kSpecOptionTable[] = {
    {{"--image", "IMAGE", "The root file system (default: host)"},
     [](auto& given, auto key, auto spec) {
       if (given.Has(key)) spec.setImage(given.Text(key));
     }},
    {{"--harness", "DIR[:rw]", "Show this directory as ~/harness: live, read-only unless :rw"}},
    {{"--harness-git", "URL[#REF]", "Clone this repository to ~/harness, as its own checkout"}},
    {{"--harness-copy", "DIR", "Copy this directory to ~/harness, also on a remote node"}},
    {{"--mount", "SRC:DST[:rw]", "Show a host path at DST, the same way; may be repeated",
      Option::kRepeated}},
    {{"--memory", "SIZE", "Limit memory, such as 512M"},
     [](auto& given, auto key, auto spec) { spec.setMemoryBytes(given.Size(key)); }},
    {{"--cpus", "N", "Limit processor time, such as 1.5"},
     [](auto& given, auto key, auto spec) { spec.setCpus(given.Number(key)); }},
    {{"--pids", "N", "Limit processes and threads"},
     [](auto& given, auto key, auto spec) { spec.setPids(given.Count(key)); }},
    {{"--disk", "SIZE", "Limit what the sandbox can write, such as 10G"},
     [](auto& given, auto key, auto spec) { spec.setDiskBytes(given.Size(key)); }},
    {{"--net", "KIND", "none (the default), allow (through a proxy, by rules) or routed"}},
    {{"--allow", "HOST[:PORT]", "Let it reach a name, *.name, address or CIDR; may be repeated",
      Option::kRepeated}},
    {{"--idle", "TIME", "Stop it after this long without work, until its next call"},
     [](auto& given, auto key, auto spec) { spec.setIdleSeconds(given.Seconds(key)); }},
    {{"--label", "K=V", "Give it a label, to list it by; may be repeated", Option::kRepeated}},
    {{"--env", "K=V", "Set a variable for every command; may be repeated", Option::kRepeated}},
    {{"--secret", "KEY", "Set a variable from the config's [secrets.KEY]; may be repeated",
      Option::kRepeated}},
    {{"--memory-scope", "NAME", "Share remembered chats and notes with others of this scope"},
     [](auto& given, auto key, auto spec) { spec.setMemoryScope(given.Text(key)); }},
    {{"--debugging", "", "Allow ptrace, for gdb and strace"},
     [](auto& given, auto key, auto spec) { spec.setDebugging(given.Has(key)); }},
};

inline constexpr auto kSpecOptions = [] {
  std::array<Option, std::size(kSpecOptionTable)> options;
  std::ranges::transform(kSpecOptionTable, options.begin(), &SpecOption::option);
  return options;
}();
inline constexpr OptionGroup kSpecGroup{"SPEC", kSpecOptions};

}  // namespace splox::cli
