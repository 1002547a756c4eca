#include "supervisor/sandboxes/spec/fields.h"

#include <algorithm>
#include <cmath>

#include "base/config_advice.h"
#include "base/errors.h"
#include "base/names.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/config/setting.h"
#include "supervisor/sandboxes/spec/login.h"
#include "supervisor/sandboxes/spec/members.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"

namespace splox {
namespace {

using Phrases = SpecField::Phrases;

constexpr size_t kMostServices = 64;

// What a tenant may ask for.

void AnyTenant(const Grants&, const Spec&) {}

void RefuseTenantMounts(const Grants&, const Spec&) {
  Fail(
      "a tenant cannot mount the node's files. Bring a harness with --harness-copy or "
      "--harness-git, and other files with `splox-node cp`.");
}

void RequireImageGrant(const Grants& grants, const Spec& asked) {
  if (grants.HasImage(asked.image)) return;
  Fail("this tenant has no image " + Quoted(asked.image) + ". " + grants.HowToGet("images", "") +
       "." + kReloadAdvice);
}

void RequireNetworkGrant(const Grants& grants, const Spec& asked) {
  CheckNetwork(grants, asked.network, {});
}

void RequireDebuggingGrant(const Grants& grants, const Spec&) {
  if (grants.client.debugging) return;
  Fail("this tenant may not ask for debugging. The operator can set it in [clients." +
       grants.tenant + "]." + kReloadAdvice);
}

void RequireNestedGrant(const Grants& grants, const Spec&) {
  if (grants.client.nested) return;
  Fail("this tenant may not ask for --nested. " + grants.HowToGet("nested", "") + "." +
       kReloadAdvice);
}

[[noreturn]] void RefuseAbove(const Grants& grants, const std::string& key,
                              const std::string& most) {
  Fail("this tenant's sandboxes have at most " + most + ". The operator can raise " + key +
       " in [clients." + grants.tenant + ".sandbox]." + kReloadAdvice);
}

void LimitTenantMemory(const Grants& grants, const Spec& asked) {
  if (asked.limits.memory_bytes <= grants.config.memory) return;
  RefuseAbove(grants, "memory", FormatSize(grants.config.memory) + " of memory");
}

void LimitTenantDisk(const Grants& grants, const Spec& asked) {
  if (asked.disk_bytes <= grants.config.disk) return;
  RefuseAbove(grants, "disk", FormatSize(grants.config.disk) + " of disk");
}

void LimitTenantPids(const Grants& grants, const Spec& asked) {
  if (asked.limits.pids <= grants.config.pids) return;
  RefuseAbove(grants, "pids", std::to_string(grants.config.pids) + " processes");
}

void LimitTenantCpus(const Grants& grants, const Spec& asked) {
  if (grants.config.cpus > 0 && asked.limits.cpus > grants.config.cpus) {
    RefuseAbove(grants, "cpus", kj::str(grants.config.cpus, " CPUs").cStr());
  }
}

// The options that an import's warning names.

Phrases PhraseUnless(bool is_replaced, const std::string& phrase) {
  return is_replaced ? Phrases() : Phrases{phrase};
}

Phrases MissedHarness(const Spec& archived, const Spec& asked) {
  const MountSpec harness = archived.harness.value_or(MountSpec());
  return PhraseUnless(asked.has_harness(),
                      "--harness " + harness.source + (harness.writable ? ":rw" : ""));
}

Phrases MissedMounts(const Spec& archived, const Spec& asked) {
  Phrases options;
  if (!asked.mounts.empty()) return options;
  for (const MountSpec& mount : archived.mounts) {
    options.push_back("--mount " + mount.source + ":" + mount.target +
                      (mount.writable ? ":rw" : ""));
  }
  return options;
}

Phrases MissedHarnessGit(const Spec& archived, const Spec& asked) {
  return PhraseUnless(asked.has_harness(), "--harness-git " + archived.harness_git.url +
                                               " (the checkout is there, without a remote)");
}

Phrases MissedSecrets(const Spec& archived, const Spec& asked) {
  Phrases options;
  for (const std::string& key : archived.secrets) {
    if (!asked.secrets.contains(key)) options.push_back("--secret " + key);
  }
  return options;
}

Phrases MissedNetwork(const Spec& archived, const Spec& asked) {
  return PhraseUnless(!asked.network.is_none(), "--net " + archived.network.Text());
}

Phrases MissedMemoryScope(const Spec& archived, const Spec& asked) {
  return PhraseUnless(!asked.memory_scope.empty(), "--memory-scope " + archived.memory_scope);
}

Phrases MissedDebugging(const Spec&, const Spec& asked) {
  return PhraseUnless(asked.debugging, "--debugging");
}

Phrases MissedVolumes(const Spec& archived, const Spec& asked) {
  Phrases options;
  if (!asked.volumes.empty()) return options;
  for (const MountSpec& volume : archived.volumes) {
    options.push_back("--volume " + volume.source + ":" + volume.target +
                      (volume.writable ? "" : ":ro"));
  }
  return options;
}

// What the audit log says.

std::string AuditMount(const MountSpec& mount) {
  return "mount " + mount.source + (mount.writable ? ":rw" : ":ro");
}

Phrases AuditHarness(const Spec& spec) { return {AuditMount(spec.harness.value_or(MountSpec()))}; }

Phrases AuditMounts(const Spec& spec) {
  Phrases phrases;
  std::ranges::transform(spec.mounts, std::back_inserter(phrases), AuditMount);
  return phrases;
}

Phrases AuditVolumes(const Spec& spec) {
  Phrases phrases;
  for (const MountSpec& volume : spec.volumes)
    phrases.push_back("volume " + volume.source + (volume.writable ? ":rw" : ":ro"));
  return phrases;
}

Phrases AuditSecrets(const Spec& spec) {
  Phrases phrases;
  for (const std::string& key : spec.secrets) phrases.push_back("secret " + key);
  return phrases;
}

// Which values are valid, in a request and in sandbox.toml.

void CheckSize(const char* what, uint64_t bytes) {
  if (bytes >= kLeastBytes && bytes <= kMostBytes) return;
  Fail(std::string(what) + " of " + FormatSize(bytes) + " is not between 16 MiB and 4 TiB");
}

void CheckPids(const Spec& spec) {
  if (spec.limits.pids >= kLeastPids && spec.limits.pids <= kMostPids) return;
  Fail("a process limit must be between 8 and 4194304");
}

void CheckCpus(const Spec& spec) {
  if (spec.limits.cpus >= kLeastCpus && spec.limits.cpus <= kMostCpus) return;
  Fail("a CPU limit must be between 0.01 and 4096");
}

bool IsIdleTime(double seconds) { return seconds >= 0.1 && std::isfinite(seconds); }

void CheckIdleTime(const Spec& spec) {
  if (!IsIdleTime(spec.idle_seconds)) Fail("an idle time must be at least 0.1 seconds");
}

void CheckEnv(const Spec& spec) {
  if (const auto problem = FindProblem(spec.env)) Fail(*problem);
}

void CheckVolumes(const Spec& spec) {
  for (const MountSpec& volume : spec.volumes) CheckName("volume", volume.source);
}

void CheckService(const std::string& name, const ServiceSpec& service) {
  CheckName("service", name);
  if (service.command.empty()) Fail("the service " + Quoted(name) + " needs a command.");
  if (const auto problem = FindProblem(service.env)) Fail(*problem);
}

void CheckServices(const Spec& spec) {
  if (spec.services.size() > kMostServices) Fail("a sandbox takes at most 64 services");
  for (const auto& [name, service] : spec.services) CheckService(name, service);
}

void ReadTomlPids(const Setting& value, Spec& spec) {
  spec.limits.pids = value.Count(kLeastPids, kMostPids);
}

void ReadTomlIdleTime(const Setting& value, Spec& spec) {
  spec.idle_seconds = value.Seconds();
  if (!IsIdleTime(spec.idle_seconds)) value.Refuse("must be a time of at least 0.1 seconds.");
}

void AddTomlVariable(const std::string& name, const Setting& value, Variables& variables) {
  const auto text = value.node().value_exact<std::string>();
  if (!text) value.Refuse("must be text in quotes.");
  if (const auto problem = FindProblem(Variables{{name, *text}}))
    value.Refuse("cannot be used: " + *problem + ".");
  variables[name] = *text;
}

void ReadTomlVariable(const std::string& name, const Setting& value, Spec& spec) {
  AddTomlVariable(name, value, spec.env);
}

void ReadTomlService(const std::string& name, const Setting& table, Spec& spec) {
  ServiceSpec service;
  const auto add = [&](auto& key, auto& value) { AddTomlVariable(key, value, service.env); };
  table.Read({{"command", [&](auto& value) { service.command = value.Text(); }},
              {"cwd", [&](auto& value) { service.cwd = value.Text(); }},
              {"env", [&](auto& value) { value.ForEach(add); }},
              {"user", [&](auto& value) { service.user = value.Text(); }}});
  try {
    CheckService(name, service);
  } catch (...) {
    table.Refuse("cannot be used: " + CurrentFailure());
  }
  spec.services[name] = std::move(service);
}

// The audit log and an import's warning list the fields in the order of these rows.
std::vector<SpecField> MakeSpecFields() {
  using enum Prebuilt;
  using enum Archived;
  using jail::Limits;
  return {
      // A pooled sandbox would keep a mounted directory busy for as long as it waits, and would
      // miss that the directory was replaced. Spares expire, and are checked against the host.
      {.member = HarnessMember(),
       .tenant = RefuseTenantMounts,
       .pool = kNever,
       .spare = kIfSame,
       .archive = kIfTrusted,
       .missed = MissedHarness,
       .audit = AuditHarness},
      {.member = MountsMember(),
       .tenant = RefuseTenantMounts,
       .pool = kNever,
       .spare = kIfSame,
       .archive = kIfTrusted,
       .missed = MissedMounts,
       .audit = AuditMounts},
      // A name stands for a volume of the sandbox's own tenant.
      {.member = VolumesMember(),
       .tenant = AnyTenant,
       .pool = kNever,
       .spare = kNever,
       .archive = kIfTrusted,
       .missed = MissedVolumes,
       .audit = AuditVolumes,
       .check = CheckVolumes},
      // A tenant's right to the remote is checked each time that git uses it.
      {.member = HarnessGitMember(),
       .tenant = AnyTenant,
       .pool = kNever,
       .spare = kNever,
       .archive = kIfTrusted,
       .missed = MissedHarnessGit,
       .audit = [](const Spec& spec) { return Phrases{"git " + spec.harness_git.url}; }},
      {.member = SpecMember::Scalar<&Spec::own_harness>("ownHarness"),
       .tenant = AnyTenant,
       .pool = kNever,
       .spare = kNever,
       .archive = kAlways},
      // From an archive, this would open the t.store of a harness that is already on the node.
      // No option sets it alone, so the import does not warn.
      {.member = SpecMember::Scalar<&Spec::copy_of>("copyOf"),
       .tenant = AnyTenant,
       .pool = kAnyValue,
       .spare = kIfSame,
       .archive = kIfTrusted,
       .missed = [](const Spec&, const Spec&) { return Phrases(); }},
      // Grants::ReadSecret() checks a tenant's right when the sandbox starts. The values are read
      // at that time, and the sandbox gets a tool catalog of its own.
      {.member = SecretsMember(),
       .tenant = AnyTenant,
       .pool = kNever,
       .spare = kNever,
       .archive = kIfTrusted,
       .missed = MissedSecrets,
       .audit = AuditSecrets},
      // A sandbox is built from the image's id, so the name does not matter to the pool.
      {.member = SpecMember::Scalar<&Spec::image>("image"),
       .tenant = RequireImageGrant,
       .pool = kAnyValue,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {"image", [](const Setting& value, Spec& spec) { spec.image = value.Text(); }}},
      // The node replaces a client's value. An import checks the tenant's right to the image.
      {.member = SpecMember::Scalar<&Spec::image_id>("imageId"),
       .tenant = AnyTenant,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kAlways,
       .audit = [](const Spec& spec) { return Phrases{"image " + spec.image}; }},
      {.member = NetworkMember(),
       .tenant = RequireNetworkGrant,
       .pool = kAnyValue,
       .spare = kIfSame,
       .archive = kIfTrusted,
       .missed = MissedNetwork,
       .audit = [](const Spec& spec) { return Phrases{"net " + spec.network.Text()}; }},
      {.member = SpecMember::Scalar<&Spec::memory_scope>("memoryScope"),
       .tenant = AnyTenant,
       .pool = kAnyValue,
       .spare = kAnyValue,
       .archive = kIfTrusted,
       .missed = MissedMemoryScope,
       .audit = [](const Spec& spec) { return Phrases{"memory scope " + spec.memory_scope}; },
       .check = [](const Spec& spec) { CheckName("memory scope", spec.memory_scope); }},
      {.member = SpecMember::Scalar<&Spec::debugging>("debugging"),
       .tenant = RequireDebuggingGrant,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kIfTrusted,
       .missed = MissedDebugging,
       .audit = [](const Spec&) { return Phrases{"debugging"}; }},
      {.member = SpecMember::Scalar<&Spec::nested>("nested"),
       .tenant = RequireNestedGrant,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kIfTrusted,
       .missed = [](const Spec&,
                    const Spec& asked) { return PhraseUnless(asked.nested, "--nested"); },
       .audit = [](const Spec&) { return Phrases{"nested"}; }},
      // A sandbox is built from its login, which the node chooses by these two and the image.
      {.member = SpecMember::Scalar<&Spec::user>("user"),
       .tenant = AnyTenant,
       .pool = kAnyValue,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {"user", [](const Setting& value, Spec& spec) { spec.user = value.Text(); }}},
      {.member = SpecMember::Scalar<&Spec::workdir>("workdir"),
       .tenant = AnyTenant,
       .pool = kAnyValue,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {"workdir", [](const Setting& value, Spec& spec) { spec.workdir = value.Text(); }}},
      {.member = LoginMember(),
       .tenant = AnyTenant,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kAlways,
       .check = [](const Spec& spec) { CheckLogin(spec.login); }},
      {.member = ServicesMember(),
       .tenant = AnyTenant,
       .pool = kNever,
       .spare = kNever,
       .archive = kAlways,
       .toml = {.name = "services", .read_entry = ReadTomlService},
       .check = CheckServices},
      {.member = SpecMember::Scalar<&Spec::limits, &Limits::memory_bytes>("memoryBytes"),
       .tenant = LimitTenantMemory,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {"memory",
                [](const Setting& value, Spec& spec) { spec.limits.memory_bytes = value.Size(); }},
       .check = [](const Spec& spec) { CheckSize("a memory limit", spec.limits.memory_bytes); }},
      {.member = SpecMember::Scalar<&Spec::disk_bytes>("diskBytes"),
       .tenant = LimitTenantDisk,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {"disk", [](const Setting& value, Spec& spec) { spec.disk_bytes = value.Size(); }},
       .check = [](const Spec& spec) { CheckSize("a disk", spec.disk_bytes); }},
      {.member = SpecMember::Scalar<&Spec::limits, &Limits::pids>("pids"),
       .tenant = LimitTenantPids,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {"pids", ReadTomlPids},
       .check = CheckPids},
      {.member = SpecMember::Scalar<&Spec::limits, &Limits::cpus>("cpus"),
       .tenant = LimitTenantCpus,
       .pool = kIfSame,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {"cpus", [](const Setting& value, Spec& spec) { spec.limits.cpus = value.Cpus(); }},
       .check = CheckCpus},
      {.member = SpecMember::Scalar<&Spec::idle_seconds>("idleSeconds"),
       .tenant = AnyTenant,
       .pool = kAnyValue,
       .spare = kAnyValue,
       .archive = kAlways,
       .toml = {"idle", ReadTomlIdleTime},
       .check = CheckIdleTime},
      // Each command is given the variables when it starts, but a spare's tool host is running.
      {.member = EnvMember(),
       .tenant = AnyTenant,
       .pool = kAnyValue,
       .spare = kIfSame,
       .archive = kAlways,
       .toml = {.name = "env", .read_entry = ReadTomlVariable},
       .check = CheckEnv},
      {.member = LabelsMember(),
       .tenant = AnyTenant,
       .pool = kAnyValue,
       .spare = kAnyValue,
       .archive = kAlways},
      // The text of sandbox.toml has no member in Spec. HarnessDefaults turns it into the fields
      // above that have a `toml` key, and their rows apply.
      {.member = {.schema_fields = {"defaults"}}},
  };
}

// Lists the fields that hold values, and descends into structs and lists of structs.
void ListSchemaFields(capnp::StructSchema schema, const std::string& prefix,
                      std::vector<std::string>& names) {
  for (const auto field : schema.getFields()) {
    const std::string name = prefix + FromWire(field.getProto().getName());
    capnp::Type type = field.getType();
    while (type.isList()) type = type.asList().getElementType();
    if (type.isStruct()) {
      ListSchemaFields(type.asStruct(), name + ".", names);
    } else {
      names.push_back(name);
    }
  }
}

}  // namespace

SpecFields AllSpecFields() {
  static const std::vector<SpecField> fields = MakeSpecFields();
  return fields;
}

std::vector<std::string> FieldsWithoutRow(SpecFields fields) {
  std::vector<std::string> names;
  ListSchemaFields(capnp::Schema::from<rpc::SandboxSpec>(), "", names);
  for (const SpecField& field : fields) {
    for (const std::string& covered : field.member.schema_fields) std::erase(names, covered);
  }
  return names;
}

}  // namespace splox
