// The options that describe a new sandbox, which the help calls SPEC: the field that each sets,
// and how `sandbox inspect` shows it.
#pragma once

#include <algorithm>
#include <array>
#include <variant>

#include "base/quantities.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "jail/protocol/layout.h"
#include "rpc/node.capnp.h"
#include "rpc/wire.h"

namespace splox::cli {

struct ShownField {
  const char* key;  // This and `value` are for --json, where empty text becomes null.
  std::variant<std::string_view, uint64_t, double, bool> value;
  const char* label;  // This and `text` are a row for people, which is left out if `text` is empty.
  std::string text;
};

inline ShownField ShowText(const char* key, const char* label, capnp::Text::Reader text) {
  return {key, AsView(text), label, text};
}

inline ShownField ShowSize(const char* key, const char* label, uint64_t bytes) {
  return {key, bytes, label, FormatSize(bytes)};
}

struct SpecOption {
  Option option;

  // Sets the field, whether or not the option was given. It is null for an option whose value has
  // several parts or depends on other options: ReadSpec() in choice.cc parses those.
  void (*read)(const Arguments& given, std::string_view key,
               rpc::SandboxSpec::Builder spec) = nullptr;

  // It is null for the same options, which reports.cc shows.
  ShownField (*show)(rpc::SandboxSpec::Reader spec) = nullptr;
};

inline constexpr SpecOption kSpecOptionTable[] = {
    {{"--image", "IMAGE", "The root file system (default: host)"},
     [](auto& given, auto key, auto spec) {
       if (given.Has(key)) spec.setImage(given.Text(key));
     },
     [](auto spec) { return ShowText("image", "Image", spec.getImage()); }},
    {{"--harness", "DIR[:rw]", "Show this directory as ~/harness: live, read-only unless :rw"}},
    {{"--harness-git", "URL[#REF]", "Clone this repository to ~/harness, as its own checkout"}},
    {{"--harness-copy", "DIR", "Copy this directory to ~/harness, also on a remote node"}},
    {{"--mount", "SRC:DST[:rw]", "Show a host path at DST, the same way; may be repeated",
      Option::kRepeated}},
    {{"--volume", "NAME:DST[:ro]", "Show a volume at DST; may be repeated", Option::kRepeated}},
    {{"--user", "USER[:GROUP]", "Act as this name or id (default: the image's user)"},
     [](auto& given, auto key, auto spec) { spec.setUser(given.Text(key)); },
     [](auto spec) {
       return ShowText("user", "User", spec.hasLogin() ? spec.getLogin().getName() : "user");
     }},
    {{"--workdir", "DIR", "Start commands and relative paths here (default: the image's)"},
     [](auto& given, auto key, auto spec) { spec.setWorkdir(given.Text(key)); },
     [](auto spec) {
       return ShowText("workdir", "Working directory",
                       spec.hasLogin() ? spec.getLogin().getWorkdir() : jail::kHome);
     }},
    {{"--memory", "SIZE", "Limit memory, such as 512M"},
     [](auto& given, auto key, auto spec) { spec.setMemoryBytes(given.Size(key)); },
     [](auto spec) { return ShowSize("memory_bytes", "Memory limit", spec.getMemoryBytes()); }},
    {{"--cpus", "N", "Limit processor time, such as 1.5"},
     [](auto& given, auto key, auto spec) { spec.setCpus(given.Number(key)); },
     [](auto spec) {
       const double cpus = spec.getCpus();
       return ShownField{"cpus", cpus, "CPU limit", cpus > 0 ? kj::str(cpus).cStr() : "none"};
     }},
    {{"--pids", "N", "Limit processes and threads"},
     [](auto& given, auto key, auto spec) { spec.setPids(given.Count(key)); },
     [](auto spec) {
       const uint64_t pids = spec.getPids();
       return ShownField{"pids", pids, "Process limit", std::to_string(pids)};
     }},
    {{"--disk", "SIZE", "Limit what the sandbox can write, such as 10G"},
     [](auto& given, auto key, auto spec) { spec.setDiskBytes(given.Size(key)); },
     [](auto spec) { return ShowSize("disk_bytes", "Disk limit", spec.getDiskBytes()); }},
    {{"--net", "KIND", "none (the default), allow (through a proxy, by rules) or routed"}},
    {{"--allow", "HOST[:PORT]", "Let it reach a name, *.name, address or CIDR; may be repeated",
      Option::kRepeated}},
    {{"--idle", "TIME", "Let it sleep after this long without work, until its next call"},
     [](auto& given, auto key, auto spec) { spec.setIdleSeconds(given.Seconds(key)); },
     [](auto spec) {
       const double seconds = spec.getIdleSeconds();
       return ShownField{"idle_seconds", seconds, "Idle after",
                         seconds > 0 ? FormatDuration(seconds * 1000) : ""};
     }},
    {{"--label", "K=V", "Give it a label, to list it by; may be repeated", Option::kRepeated}},
    {{"--env", "K=V", "Set a variable for every command; may be repeated", Option::kRepeated}},
    {{"--secret", "KEY", "Set a variable from the config's [secrets.KEY]; may be repeated",
      Option::kRepeated}},
    {{"--memory-scope", "NAME", "Share remembered chats and notes with others of this scope"},
     [](auto& given, auto key, auto spec) { spec.setMemoryScope(given.Text(key)); },
     [](auto spec) { return ShowText("memory_scope", "Memory scope", spec.getMemoryScope()); }},
    {{"--nested", "", "Allow user namespaces and FUSE, as bubblewrap needs"},
     [](auto& given, auto key, auto spec) { spec.setNested(given.Has(key)); },
     [](auto spec) {
       return ShownField{"nested", spec.getNested(), "Nested", spec.getNested() ? "yes" : ""};
     }},
    {{"--debugging", "", "Allow ptrace, on a node that asks for this option"},
     [](auto& given, auto key, auto spec) { spec.setDebugging(given.Has(key)); },
     [](auto spec) {
       const bool is_on = spec.getDebugging();
       return ShownField{"debugging", is_on, "Debugging", is_on ? "allowed" : ""};
     }},
};

inline constexpr auto kSpecOptions = [] {
  std::array<Option, std::size(kSpecOptionTable)> options;
  std::ranges::transform(kSpecOptionTable, options.begin(), &SpecOption::option);
  return options;
}();
inline constexpr OptionGroup kSpecGroup{"SPEC", kSpecOptions};

}  // namespace splox::cli
