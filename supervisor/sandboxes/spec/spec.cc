#include "supervisor/sandboxes/spec/spec.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/check.h"
#include "base/json_text.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "images/host_image.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/node_links.h"
#include "rpc/wire.h"
#include "supervisor/config/git_address.h"
#include "supervisor/sandboxes/commands/environment.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostMounts = 64, kMostLabels = 64, kLongestKey = 253, kLongestLabel = 1024;
constexpr double kLeastIdleSeconds = 0.1;

// A mount at or above one of these would hide what the node puts there.
constexpr const char* kReservedTargets[] = {"/proc", "/dev", "/run/splox", "/home/user/tools"};

MountSpec ReadMount(rpc::Mount::Reader wire) {
  return {FromWire(wire.getSource()), FromWire(wire.getTarget()), wire.getWritable()};
}

void WriteMount(const MountSpec& mount, rpc::Mount::Builder wire) {
  wire.setSource(AsText(mount.source));
  wire.setTarget(AsText(mount.target));
  wire.setWritable(mount.writable);
}

bool IsWithin(const std::string& path, const std::string& directory) {
  return (path + "/").starts_with(directory + "/");
}

void ResolveMount(MountSpec& mount) {
  if (!mount.source.starts_with('/') ||
      (mount.source + mount.target).find('\0') != std::string::npos) {
    Fail("the mount's source " + Quoted(mount.source) + " is not an absolute path");
  }
  std::error_code error;
  const fs::file_status source = fs::status(mount.source, error);
  if (error) Fail("cannot mount " + mount.source + ": " + error.message());
  if (!fs::is_directory(source) && !fs::is_regular_file(source)) {
    Fail("cannot mount " + mount.source + ": it is neither a directory nor a regular file");
  }
  if (!mount.target.starts_with('/') && !mount.target.starts_with('~')) {
    Fail("the mount's target " + Quoted(mount.target) + " must start with / or ~/");
  }
  mount.target = (fs::path(jail::InHome(mount.target)) / "").lexically_normal();
  mount.target.pop_back();
  for (const char* reserved : kReservedTargets) {
    if (!IsWithin(reserved, mount.target) && !IsWithin(mount.target, reserved)) continue;
    Fail("cannot mount at " + mount.target + "/: the node needs " + reserved +
         ". Choose another place, such as /mnt/data or ~/work.");
  }
}

void CheckSize(const char* what, uint64_t bytes) {
  if (bytes >= kLeastBytes && bytes <= kMostBytes) return;
  Fail(std::string(what) + " of " + FormatSize(bytes) + " is not between 16 MiB and 4 TiB");
}

}  // namespace

Variables ReadVariables(capnp::List<rpc::Variable>::Reader wire) {
  Variables variables;
  for (const auto variable : wire) {
    variables[FromWire(variable.getName())] = FromWire(variable.getValue());
  }
  return variables;
}

Labels ReadLabels(capnp::List<rpc::Label>::Reader wire) {
  if (wire.size() > kMostLabels) Fail("a sandbox takes at most 64 labels");
  Labels labels;
  for (const auto label : wire) {
    const std::string key = FromWire(label.getKey()), value = FromWire(label.getValue());
    const auto fits = [](unsigned char c) {
      return isalnum(c) || std::string_view("._-/").find(static_cast<char>(c)) != std::string::npos;
    };
    if (key.empty() || key.size() > kLongestKey || !std::ranges::all_of(key, fits)) {
      Fail(Quoted(key) +
           " cannot name a label. Use 1 to 253 ASCII letters, digits, \".\", \"_\", \"-\" and "
           "\"/\".");
    }
    if (value.size() > kLongestLabel || ValidText(value) != value) {
      Fail("the label " + Quoted(key) + " must be UTF-8 text of at most 1024 bytes");
    }
    if (!labels.emplace(key, value).second) Fail("the label " + Quoted(key) + " is given twice");
  }
  return labels;
}

Spec ReadSpec(rpc::SandboxSpec::Reader wire) {
  Spec spec{.image = FromWire(wire.getImage()),
            .limits = {wire.getMemoryBytes(), wire.getCpus(), wire.getPids()},
            .disk_bytes = wire.getDiskBytes(),
            .env = ReadVariables(wire.getEnv()),
            .debugging = wire.getDebugging(),
            .labels = ReadLabels(wire.getLabels()),
            .idle_seconds = wire.getIdleSeconds(),
            .own_harness = wire.getOwnHarness(),
            .network = NetworkSpec::Read(wire),
            .image_id = FromWire(wire.getImageId()),
            .memory_scope = FromWire(wire.getMemoryScope()),
            .copy_of = FromWire(wire.getCopyOf())};
  if (wire.getHarness().hasSource()) spec.harness = ReadMount(wire.getHarness());
  spec.harness_git = {FromWire(wire.getHarnessGit().getUrl()),
                      FromWire(wire.getHarnessGit().getRef())};
  for (const auto key : wire.getSecrets()) spec.secrets.insert(FromWire(key));
  if (wire.getMounts().size() > kMostMounts) Fail("a sandbox takes at most 64 mounts");
  for (const auto mount : wire.getMounts()) spec.mounts.push_back(ReadMount(mount));
  return spec;
}

void WriteSpec(const Spec& spec, rpc::SandboxSpec::Builder wire) {
  wire.setImage(AsText(spec.image));
  if (spec.harness) WriteMount(*spec.harness, wire.initHarness());
  if (!spec.harness_git.url.empty()) {
    auto source = wire.initHarnessGit();
    source.setUrl(AsText(spec.harness_git.url));
    source.setRef(AsText(spec.harness_git.ref));
  }
  auto mounts = wire.initMounts(spec.mounts.size());
  for (size_t i = 0; i < spec.mounts.size(); ++i) WriteMount(spec.mounts[i], mounts[i]);
  wire.setMemoryBytes(spec.limits.memory_bytes);
  wire.setCpus(spec.limits.cpus);
  wire.setPids(spec.limits.pids);
  wire.setDiskBytes(spec.disk_bytes);
  auto env = wire.initEnv(spec.env.size());
  for (size_t i = 0; const auto& [name, value] : spec.env) {
    env[i].setName(AsText(name));
    env[i++].setValue(AsData(value));
  }
  auto secrets = wire.initSecrets(spec.secrets.size());
  for (size_t i = 0; const std::string& key : spec.secrets) secrets.set(i++, AsText(key));
  wire.setDebugging(spec.debugging);
  auto labels = wire.initLabels(spec.labels.size());
  for (size_t i = 0; const auto& [key, value] : spec.labels) {
    labels[i].setKey(AsText(key));
    labels[i++].setValue(AsText(value));
  }
  wire.setOwnHarness(spec.own_harness);
  wire.setIdleSeconds(spec.idle_seconds);
  spec.network.Write(wire);
  wire.setImageId(AsText(spec.image_id));
  wire.setMemoryScope(AsText(spec.memory_scope));
  wire.setCopyOf(AsText(spec.copy_of));
}

std::string SerializeSpec(const Spec& spec) {
  capnp::MallocMessageBuilder message;
  WriteSpec(spec, message.initRoot<rpc::SandboxSpec>());
  return Serialize(message);
}

std::string DescribeAccess(const Spec& spec) {
  std::vector<std::string> parts;
  const auto mount = [&](const MountSpec& mount) {
    parts.push_back("mount " + mount.source + (mount.writable ? ":rw" : ":ro"));
  };
  if (spec.harness) mount(*spec.harness);
  std::ranges::for_each(spec.mounts, mount);
  if (!spec.harness_git.url.empty()) parts.push_back("git " + spec.harness_git.url);
  for (const std::string& key : spec.secrets) parts.push_back("secret " + key);
  if (!spec.image_id.empty()) parts.push_back("image " + spec.image);
  if (!spec.network.is_none()) parts.push_back("net " + spec.network.Text());
  if (!spec.memory_scope.empty()) parts.push_back("memory scope " + spec.memory_scope);
  if (spec.debugging) parts.emplace_back("debugging");
  return Join(parts);
}

Spec Resolve(Spec spec, bool ephemeral, const Config& config) {
  if (spec.image.empty()) spec.image = images::HostImage::kName;

  jail::Limits& limits = spec.limits;
  if (limits.memory_bytes == 0) limits.memory_bytes = config.memory;
  if (limits.cpus == 0) limits.cpus = config.cpus;
  if (limits.pids == 0) limits.pids = config.pids;
  if (spec.disk_bytes == 0) {
    // An ephemeral sandbox's files count as memory, and a full disk is kinder than a kill.
    const uint64_t half_of_memory = std::max(kLeastBytes, limits.memory_bytes / 2);
    spec.disk_bytes = ephemeral ? std::min(config.disk, half_of_memory) : config.disk;
  }
  CheckSize("a memory limit", limits.memory_bytes);
  CheckSize("a disk", spec.disk_bytes);
  spec.disk_bytes &= ~uint64_t{0xfffff};
  if (limits.cpus != 0 && !(limits.cpus >= kLeastCpus && limits.cpus <= kMostCpus)) {
    Fail("a CPU limit must be between 0.01 and 4096");
  }
  if (limits.pids < kLeastPids || limits.pids > kMostPids) {
    Fail("a process limit must be between 8 and 4194304");
  }
  if (spec.idle_seconds != 0 &&
      !(spec.idle_seconds >= kLeastIdleSeconds && std::isfinite(spec.idle_seconds))) {
    Fail("an idle time must be at least 0.1 seconds");
  }

  if (!spec.memory_scope.empty()) CheckName("memory scope", spec.memory_scope);
  if (spec.own_harness && (spec.harness || !spec.harness_git.url.empty())) {
    Fail("a sandbox with a harness of its own can be given no other");
  }
  if (std::string& url = spec.harness_git.url; !url.empty()) {
    if (spec.harness) Fail("a sandbox has one harness: a directory or a git remote, and not both");
    url = git::NormalAddress(url);
  }
  if (spec.harness) {
    spec.harness->target = "~/harness";
    ResolveMount(*spec.harness);
    if (!fs::is_directory(spec.harness->source)) {
      Fail("the harness " + spec.harness->source + " is not a directory");
    }
  }
  for (MountSpec& mount : spec.mounts) {
    if (spec.has_harness() && IsWithin(mount.target, jail::kSecondHome)) {
      mount.target.replace(0, std::string_view(jail::kSecondHome).size(), jail::kHome);
    }
    ResolveMount(mount);
  }
  if (const auto problem = FindProblem(spec.env)) Fail(*problem);
  return spec;
}

}  // namespace splox
