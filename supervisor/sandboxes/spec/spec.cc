#include "supervisor/sandboxes/spec/spec.h"

#include <algorithm>
#include <filesystem>

#include "base/errors.h"
#include "base/json_text.h"
#include "base/wording.h"
#include "images/host_image.h"
#include "jail/protocol/layout.h"
#include "jail/protocol/node_links.h"
#include "rpc/wire.h"
#include "supervisor/config/git_address.h"
#include "supervisor/sandboxes/spec/fields.h"

namespace splox {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostLabels = 64, kLongestKey = 253, kLongestLabel = 1024;

// The node fills these folders, so a mount may not be at, above or below any of them.
constexpr const char* kReservedTargets[] = {"/proc", "/dev", "/run/splox", "~/tools"};

bool IsWithin(const std::string& path, const std::string& directory) {
  return (path + "/").starts_with(directory + "/");
}

void ResolveTarget(MountSpec& mount, const jail::Login& login) {
  if ((!mount.target.starts_with('/') && !mount.target.starts_with('~')) ||
      mount.target.find('\0') != std::string::npos) {
    Fail("the mount's target " + Quoted(mount.target) + " must start with / or ~/");
  }
  mount.target = NormalTarget(mount.target, login);
  for (const char* place : kReservedTargets) {
    const std::string reserved = login.Absolute(place);
    if (!IsWithin(reserved, mount.target) && !IsWithin(mount.target, reserved)) continue;
    Fail("cannot mount at " + mount.target + "/: the node needs " + reserved +
         ". Choose another place, such as /mnt/data or ~/work.");
  }
}

void ResolveMount(MountSpec& mount, const jail::Login& login) {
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
  ResolveTarget(mount, login);
}

// Root in a namespace of its own could mount the host's folder again, without the mark by which the
// sandbox's pid 1 knows it.
void RefuseNestedWithHostWrites(const Spec& spec) {
  if (!spec.nested) return;
  if (std::ranges::none_of(spec.mounts, &MountSpec::writable) &&
      !spec.harness.value_or(MountSpec()).writable)
    return;
  Fail(
      "--nested cannot go with a :rw mount of the host, since the sandbox could then leave set-uid "
      "files there. Use a volume, or mount the folder read-only.");
}

}  // namespace

std::string NormalTarget(const std::string& target, const jail::Login& login) {
  std::string normal = (fs::path(login.Absolute(target)) / "").lexically_normal();
  normal.pop_back();
  return normal;
}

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

void RefuseFields(rpc::SandboxSpec::Reader wire, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const std::string outermost = name.substr(0, name.find('.'));
    if (!capnp::toDynamic(wire).has(outermost, capnp::HasMode::NON_DEFAULT)) continue;
    Fail("this node has no rules for the field " + Quoted(name) +
         " of a sandbox's spec. Leave out " + Quoted(outermost) + ".");
  }
}

Spec ReadSpec(rpc::SandboxSpec::Reader wire) {
  static const std::vector<std::string> without_row = FieldsWithoutRow(AllSpecFields());
  RefuseFields(wire, without_row);
  Spec spec;
  for (const SpecField& field : AllSpecFields()) field.member.read(wire, spec);
  return spec;
}

void WriteSpec(const Spec& spec, rpc::SandboxSpec::Builder wire) {
  for (const SpecField& field : AllSpecFields()) field.member.write(spec, wire);
}

std::string SerializeSpec(const Spec& spec) {
  capnp::MallocMessageBuilder message;
  WriteSpec(spec, message.initRoot<rpc::SandboxSpec>());
  return Serialize(message);
}

Spec MergeSpecs(Spec base, const Spec& top) {
  for (const SpecField& field : AllSpecFields()) {
    if (field.member.is_set(top)) field.member.merge(base, top);
  }
  return base;
}

std::string DescribeAccess(const Spec& spec) {
  std::vector<std::string> phrases;
  for (const SpecField& field : AllSpecFields()) {
    if (field.audit == nullptr || !field.member.is_set(spec)) continue;
    std::ranges::move(field.audit(spec), std::back_inserter(phrases));
  }
  return Join(phrases);
}

Spec Resolve(Spec spec, bool ephemeral, const Config& config) {
  if (spec.image.empty()) spec.image = images::HostImage::kName;

  jail::Limits& limits = spec.limits;
  if (limits.memory_bytes == 0) limits.memory_bytes = config.memory;
  if (limits.cpus == 0) limits.cpus = config.cpus;
  if (limits.pids == 0) limits.pids = config.pids;
  if (spec.disk_bytes == 0) {
    // An ephemeral sandbox's files count as memory. With a smaller disk, a program that writes too
    // much gets ENOSPC before the kernel has to kill anything.
    const uint64_t half_of_memory = std::max(kLeastBytes, limits.memory_bytes / 2);
    spec.disk_bytes = ephemeral ? std::min(config.disk, half_of_memory) : config.disk;
  }
  for (const SpecField& field : AllSpecFields()) {
    if (field.check != nullptr && field.member.is_set(spec)) field.check(spec);
  }
  spec.disk_bytes &= ~uint64_t{0xfffff};  // A disk is a whole number of MiB.

  if (spec.own_harness && (spec.harness || !spec.harness_git.url.empty())) {
    Fail("a sandbox with a harness of its own can be given no other");
  }
  if (std::string& url = spec.harness_git.url; !url.empty()) {
    if (spec.harness) Fail("a sandbox has one harness: a directory or a git remote, and not both");
    url = git::NormalAddress(url);
  }
  if (spec.harness) {
    spec.harness->target = "~/harness";
    ResolveMount(*spec.harness, spec.login);
    if (!fs::is_directory(spec.harness->source)) {
      Fail("the harness " + spec.harness->source + " is not a directory");
    }
  }
  for (MountSpec& mount : spec.mounts) {
    if (spec.has_harness() && IsWithin(mount.target, jail::kSecondHome)) {
      mount.target.replace(0, std::string_view(jail::kSecondHome).size(), spec.login.home);
    }
    ResolveMount(mount, spec.login);
  }
  for (MountSpec& volume : spec.volumes) ResolveTarget(volume, spec.login);
  RefuseNestedWithHostWrites(spec);
  return spec;
}

}  // namespace splox
