#include "supervisor/sandboxes/sandboxes.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/names.h"
#include "base/wording.h"
#include "rpc/local_socket.h"
#include "rpc/wire.h"
#include "supervisor/sandboxes/bad_records.h"
#include "supervisor/sandboxes/spec/shortfalls.h"
#include "supervisor/store/ids.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

// Stops a sandbox whose record cannot be read. No command could reach its processes, and they would
// keep user ids that other sandboxes may be given.
Task<void> StopUnlisted(JailBuilder& jails, std::string id) {
  Fd control = rpc::ConnectLocal(jails.InitSocket(id));
  if (control.get() < 0) co_return;
  auto adopted = jails.jailer().Adopt(std::move(control), jail::Limits());
  auto jail = co_await adopted;
  co_await jail->Stop();
}

}  // namespace

Sandboxes::Sandboxes(const Sandbox::Parts& parts, const Config& config, Shares& shares,
                     std::function<void(Sandbox&)> on_halt)
    : parts_(parts),
      shares_(shares),
      hooks_{.admit =
                 [this](Sandbox& sandbox) {
                   if (closed_) FailForNow("the node is shutting down");
                   spares_.YieldIds();
                   RequireRoomFor(sandbox.tenant(),
                                  {.sandboxes = 1, .memory = sandbox.spec().limits.memory_bytes});
                 },
             .on_halt = std::move(on_halt),
             .discard =
                 [this](Sandbox& idle) { parts_.loop.Detach(Remove(idle.shared_from_this())); }},
      pool_(parts.loop, config, parts.jails),
      spares_(parts_, config, hooks_) {}

Task<void> Sandboxes::Open() {
  const std::vector<SandboxRecord> records = parts_.store.Sandboxes();
  kj::Vector<kj::Promise<void>> recovering;
  ForgetBadRecords(parts_.jails.state_dir());
  for (const SandboxRecord& record : records) {
    recovering.add(Recover(record).Promise().catch_([this, record](kj::Exception&& failure) {
      NoteBadRecord(parts_.jails.state_dir(), record, failure.getDescription());
    }));
  }
  co_await kj::joinPromises(recovering.releaseAsArray());
  co_await parts_.disks.guard().EndEarlierGuards();
  co_await Reconnect();

  std::set<std::string> cgroups_in_use;
  for (const auto& [name, sandbox] : by_name_) {
    if (sandbox->has_processes()) cgroups_in_use.merge(sandbox->jail().cgroup().Directories());
  }
  co_await parts_.jails.jailer().Sweep(cgroups_in_use);
  const auto is_live = [](const auto& entry) { return entry.second->has_processes(); };
  if (std::ranges::none_of(by_name_, is_live)) parts_.images.host().Prune();
}

void Sandboxes::StartWanted() {
  pool_.Open();
  std::vector<std::shared_ptr<Sandbox>> lost;
  for (const SandboxRecord& record : parts_.store.Sandboxes()) {
    if (!record.whole || record.wanted != "running" || !Has(record.name)) continue;
    const std::shared_ptr<Sandbox> sandbox = Get(record.name);
    if (sandbox->state().asleep() && sandbox->spec().idle_seconds == 0) lost.push_back(sandbox);
  }
  parts_.loop.Detach(StartInTurn(std::move(lost)));
}

// Every sandbox asks for its network before the router's first sweep. Otherwise the router would
// remove the interfaces of the later ones as leftovers.
kj::Promise<void> Sandboxes::Reconnect() {
  static const auto warn = [](kj::Exception&& failure) {  // KJ keeps a reference.
    log::Warning("cannot restore the network of sandboxes: ", failure.getDescription());
  };
  kj::Vector<kj::Promise<void>> steps;
  for (const auto& [name, sandbox] : by_name_) {
    if (!sandbox->has_processes()) continue;
    steps.add(sandbox->link().Arrange(sandbox->jail()).Promise().eagerlyEvaluate(warn));
  }
  steps.add(parts_.egress.router().Sweep().catch_(warn));
  return kj::joinPromises(steps.releaseAsArray());
}

// Starts the sandboxes one after another. A call to one of them starts that one at once.
Task<void> Sandboxes::StartInTurn(std::vector<std::shared_ptr<Sandbox>> sandboxes) {
  for (const auto& sandbox : sandboxes) {
    if (closed_ || !sandbox->state().asleep()) continue;
    try {
      auto woken = sandbox->WhenAwake([] {});
      co_await woken;
    } catch (...) {
      log::Warning("cannot start sandbox ", sandbox->name(), ": ", CurrentFailure());
    }
  }
}

Task<void> Sandboxes::Recover(SandboxRecord record) {
  const Sandbox::Identity identity{record.id, record.name, record.created_at, false};
  // A half-made sandbox is only removed. That needs no spec, so a damaged spec is no obstacle.
  Spec spec;
  std::string damage;
  try {
    if (record.whole) spec = Deserialize<rpc::SandboxSpec>(record.spec, ReadSpec);
  } catch (...) {
    damage = CurrentFailure();
  }
  if (!damage.empty()) {
    co_await StopUnlisted(parts_.jails, record.id);
    Fail(damage);
  }
  const auto sandbox = record.whole ? Add(identity, spec) : Make(identity, spec);
  sandbox->disk().SwitchTo(record.disk);
  sandbox->note = record.note;
  try {
    if (Fd control = rpc::ConnectLocal(parts_.jails.InitSocket(record.id)); control.get() >= 0) {
      auto adopted = parts_.jails.jailer().Adopt(std::move(control), spec.limits);
      sandbox->Attach(co_await adopted);
    }
  } catch (...) {
    log::Warning("cannot adopt sandbox ", record.name, ": ", CurrentFailure());
  }
  if (!record.whole) co_return co_await sandbox->Remove();
  try {
    co_await sandbox->Restore(record.wanted);
  } catch (...) {
    log::Warning("sandbox ", record.name, " should be ", record.wanted, ": ", CurrentFailure());
  }
  try {
    co_await sandbox->disk().GuardAdopted();
  } catch (...) {
    log::Warning("cannot guard the disk of sandbox ", record.name, ": ", CurrentFailure());
  }
}

kj::Promise<void> Sandboxes::Close(bool stop_named) {
  closed_ = true;
  kj::Vector<kj::Promise<void>> ending;
  ending.add(pool_.Close());
  ending.add(spares_.Close());
  for (const auto& sandbox : List()) {
    if (sandbox->identity().ephemeral) {
      ending.add(Remove(sandbox));
    } else if (stop_named) {
      ending.add(sandbox->Sleep());
    }
  }
  return kj::joinPromises(ending.releaseAsArray());
}

void Sandboxes::Admit(const std::string& tenant, const Spec& resolved, bool ephemeral) {
  parts_.disks.space().RequireReserve();
  RequireRoomFor(tenant, {.sandboxes = 1,
                          .memory = resolved.limits.memory_bytes,
                          .disk = ephemeral ? 0 : resolved.disk_bytes});
}

void Sandboxes::RequireRoomFor(const std::string& tenant, const Load& more) {
  for (const std::string& owner : std::set<std::string, std::greater<>>{tenant, ""}) {
    const Grants& grants = parts_.tenants.GrantsOf(owner);
    if (HasLimits(grants.config.capacity)) RequireRoom(grants, LoadOf(owner), more);
  }
}

void Sandboxes::RequireVolumes(const Spec& spec, const std::string& tenant) const {
  for (const MountSpec& volume : spec.volumes)
    parts_.volumes.Get(WithTenant(volume.source, tenant));
}

Spec Sandboxes::AdmitChange(Sandbox& sandbox, Spec changed) {
  const Config& config = sandbox.grants().config;
  const Spec& has = sandbox.spec();
  RefuseLapsedLimits(parts_.jails, config, changed);
  changed = Resolve(std::move(changed), false, config);
  RequireVolumes(changed, sandbox.tenant());
  for (const std::string& key : changed.secrets) {
    if (!has.secrets.contains(key)) sandbox.grants().ReadSecret(key);
  }
  const uint64_t memory = sandbox.state().takes_room() ? changed.limits.memory_bytes : 0;
  RequireRoomFor(sandbox.tenant(), {.memory = memory - std::min(memory, has.limits.memory_bytes),
                                    .disk = changed.disk_bytes - has.disk_bytes});
  return changed;
}

std::vector<std::string> Sandboxes::UsersOfVolume(const std::string& name) const {
  std::vector<std::string> users;
  for (const auto& [user, sandbox] : by_name_) {
    if (sandbox->tenant() == TenantOf(name) && sandbox->disk().UsesVolume(WithoutTenant(name)))
      users.push_back(user);
  }
  return users;
}

Load Sandboxes::LoadOf(const std::string& tenant) const {
  Load load{.disk = parts_.volumes.BytesOf(tenant)};
  for (const auto& [name, sandbox] : by_name_) {
    if (!tenant.empty() && sandbox->tenant() != tenant) continue;
    if (!sandbox->identity().ephemeral) load.disk += sandbox->spec().disk_bytes;
    if (!sandbox->state().takes_room()) continue;
    ++load.sandboxes;
    load.memory += sandbox->spec().limits.memory_bytes;
  }
  return load;
}

void Sandboxes::CheckFree(const std::string& name) const {
  CheckName("sandbox", TenantOf(name).empty() ? name : WithoutTenant(name));
  if (std::ranges::count(Unread(), name) > 0) {
    Fail("sandbox " + Quoted(name) +
         " exists, but its record cannot be read. `splox-node doctor` says what to do.");
  }
  if (!by_name_.contains(name)) return;
  Fail("sandbox " + Quoted(name) +
       " exists already. Choose another name, or remove it: " + "splox-node sandbox rm " + name);
}

kj::Promise<std::shared_ptr<Sandbox>> Sandboxes::CreateNamed(std::string name, Spec spec,
                                                             std::optional<Sandbox::Origin> origin,
                                                             bool unpooled) {
  const std::string tenant = TenantOf(name);
  const Config& config = parts_.tenants.GrantsOf(tenant).config;
  CheckFree(name);
  origin ? RefuseLapsedLimits(parts_.jails, config, spec)
         : RefuseUnenforceable(parts_.jails, config, spec);
  if (!origin) parts_.jails.BindToImage(spec);
  spec = Resolve(std::move(spec), false, config);
  RequireVolumes(spec, tenant);
  Admit(tenant, spec, false);
  auto sandbox = origin || unpooled ? nullptr : AddSpare(name, tenant, spec);
  if (!sandbox) sandbox = Add({NewSandboxId(), name, NowMilliseconds(), false}, std::move(spec));
  auto building = Build(sandbox, origin.value_or(Sandbox::Origin())).Promise();
  auto& built = being_built_.emplace(sandbox->id(), building.fork()).first->second;
  parts_.loop.Detach(built.addBranch().catch_([](kj::Exception&&) {}).then([this, sandbox] {
    being_built_.erase(sandbox->id());
  }));
  return built.addBranch().then([sandbox] { return sandbox; });
}

kj::Promise<std::shared_ptr<Sandbox>> Sandboxes::Reuse(const std::string& name, Spec spec) {
  std::shared_ptr<Sandbox> sandbox = Get(name);
  CheckName("sandbox", WithoutTenant(name));
  // The specs are compared with the defaults that applied when the sandbox was made.
  const Spec& has = sandbox->spec();
  Config defaults;
  defaults.memory = has.limits.memory_bytes;
  defaults.cpus = has.limits.cpus;
  defaults.pids = has.limits.pids;
  defaults.disk = has.disk_bytes;
  spec.image_id = has.image_id;
  spec.copy_of = has.copy_of;
  spec.login = has.login;
  if (SerializeSpec(Resolve(std::move(spec), false, defaults)) != SerializeSpec(has)) {
    Fail("sandbox " + Quoted(name) +
         " exists already, with another spec. Use it as it is with -s, or remove it. See it: " +
         "splox-node sandbox inspect " + name);
  }
  const auto built = being_built_.find(sandbox->id());
  if (built == being_built_.end()) return sandbox;
  return built->second.addBranch().then([sandbox] { return sandbox; });
}

// The record is written first and marked whole last, so the next supervisor removes a sandbox whose
// build was cut off. A bare sandbox is never marked whole.
Task<void> Sandboxes::Build(std::shared_ptr<Sandbox> sandbox, Sandbox::Origin origin) {
  std::string failure;
  try {
    if (!sandbox->has_processes()) {
      parts_.store.AddSandbox(sandbox->recorder().NewRecord());
      auto created = sandbox->CreateDisk(origin);
      auto started = sandbox->Start();
      co_await created;
      co_await started;
    }
    if (!IsListed(sandbox)) Fail("the sandbox was removed while it was being made");
    if (sandbox->spec().is_bare) co_return sandbox->recorder().Announce("created");
    parts_.store.database().Transact(Database::Commit::kWritten, [&] {
      if (origin.record) origin.record(*sandbox);
      parts_.store.CompleteSandbox(sandbox->recorder().NewRecord());
    });
    log::Info("created sandbox ", sandbox->name());
    sandbox->recorder().Announce("created");
    co_return co_await parts_.store.database().Sync(parts_.loop);
  } catch (...) {
    failure = CurrentFailure();
  }
  try {
    co_await Remove(sandbox);
  } catch (...) {
    NoteBadRecord(parts_.jails.state_dir(), sandbox->recorder().NewRecord(), CurrentFailure());
  }
  Fail(failure);
}

kj::Promise<std::shared_ptr<Sandbox>> Sandboxes::CreateEphemeral(Spec spec,
                                                                 const EphemeralOptions& options) {
  if (closed_) FailForNow("the node is shutting down");
  const Config& config = parts_.tenants.GrantsOf(options.tenant).config;
  RefuseUnenforceable(parts_.jails, config, spec, true);
  parts_.jails.BindToImage(spec);
  spec = Resolve(std::move(spec), true, config);
  RequireVolumes(spec, options.tenant);
  if (!options.admitted) Admit(options.tenant, spec, true);
  if (const auto spare = options.unpooled ? nullptr : AddSpare("", options.tenant, spec)) {
    return Lease(spare);
  }
  auto pooled = options.unpooled ? std::nullopt : pool_.Take(spec, options.tenant);
  const std::string id = pooled ? pooled->id : NewSandboxId();
  auto sandbox = Lease(
      Add({id, WithTenant("_" + id, options.tenant), NowMilliseconds(), true}, std::move(spec)));
  auto started = pooled ? sandbox->StartWith(kj::mv(pooled->jail)) : sandbox->Start();
  return started.then([sandbox] { return sandbox; });
}

std::shared_ptr<Sandbox> Sandboxes::Lease(std::shared_ptr<Sandbox> sandbox) {
  sandbox->recorder().Announce("created");
  return {sandbox.get(), [this, sandbox](Sandbox*) { parts_.loop.Detach(Remove(sandbox)); }};
}

std::vector<std::string> Sandboxes::Unread() const {
  std::vector<std::string> names;
  if (!HasBadRecords(parts_.jails.state_dir())) return names;
  for (const SandboxRecord& record : parts_.store.Sandboxes()) {
    if (record.whole && !Has(record.name)) names.push_back(record.name);
  }
  return names;
}

void Sandboxes::RebuildStocks() {
  if (closed_) return;
  pool_.Rebuild();
  spares_.Reset();
}

void Sandboxes::ForgetImage(const std::string& image_id) {
  pool_.Forget(image_id);
  spares_.Forget(image_id);
}

kj::Promise<void> Sandboxes::Remove(std::shared_ptr<Sandbox> sandbox) {
  kj::Promise<void> forgotten = kj::READY_NOW;
  if (IsListed(sandbox)) {
    if (!sandbox->identity().ephemeral) {
      parts_.disks.space().Balance();
      parts_.store.AbandonSandbox(sandbox->id());
      log::Info("removing sandbox ", sandbox->name());
    }
    by_name_.erase(sandbox->name());
    shares_.Forget(sandbox->id());
    forgotten = parts_.store.memories().Drop(parts_.loop, sandbox->id());
    sandbox->recorder().Announce("removed");
  }
  return sandbox->Remove().then([rest = kj::mv(forgotten)]() mutable { return kj::mv(rest); });
}

void Sandboxes::Rename(const std::shared_ptr<Sandbox>& sandbox, const std::string& name) {
  CheckFree(name);
  parts_.store.RenameSandbox(sandbox->id(), name);
  sandbox->recorder().Announce("removed", "renamed");
  by_name_.erase(sandbox->name());
  sandbox->SetName(name);
  by_name_[name] = sandbox;
  sandbox->recorder().Announce("created", "renamed");
}

bool Sandboxes::IsListed(const std::shared_ptr<Sandbox>& sandbox) const {
  const auto listed = by_name_.find(sandbox->name());
  return listed != by_name_.end() && listed->second == sandbox;
}

std::shared_ptr<Sandbox> Sandboxes::Get(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [other, sandbox] : by_name_) {
    if (sandbox->tenant() == TenantOf(name)) names.push_back(WithoutTenant(other));
  }
  Fail("there is no sandbox " + Quoted(name) + "." + Suggestion(WithoutTenant(name), names) +
       " `splox-node sandbox list` shows them all.");
}

std::shared_ptr<Sandbox> Sandboxes::FindById(const std::string& id) const {
  for (const auto& [name, sandbox] : by_name_) {
    if (sandbox->id() == id) return sandbox;
  }
  return nullptr;
}

std::shared_ptr<Sandbox> Sandboxes::FindByConnection(int connection, uid_t peer) const {
  for (const auto& [name, sandbox] : by_name_) {
    if (!sandbox->has_processes()) continue;
    if (sandbox->jail().Made(connection, peer)) return sandbox;
  }
  return nullptr;
}

std::vector<std::shared_ptr<Sandbox>> Sandboxes::List() const {
  std::vector<std::shared_ptr<Sandbox>> all;
  all.reserve(by_name_.size());
  for (const auto& [name, sandbox] : by_name_) all.push_back(sandbox);
  std::ranges::stable_sort(all, {}, [](auto& sandbox) { return sandbox->identity().created_at; });
  return all;
}

std::shared_ptr<Sandbox> Sandboxes::Make(Sandbox::Identity identity, Spec spec) {
  return std::make_shared<Sandbox>(parts_, std::move(identity), std::move(spec), hooks_);
}

// Puts a spare to use, or returns null if there is none. An empty `name` asks for an ephemeral one.
std::shared_ptr<Sandbox> Sandboxes::AddSpare(const std::string& name, const std::string& tenant,
                                             const Spec& spec) {
  auto spare = closed_ ? nullptr : spares_.Take(spec, tenant, name.empty());
  if (!spare) return nullptr;
  spare->Assign(name.empty() ? spare->name() : name, spec);
  return by_name_[spare->name()] = spare;
}

std::shared_ptr<Sandbox> Sandboxes::Add(Sandbox::Identity identity, Spec spec) {
  if (closed_) FailForNow("the node is shutting down");
  spares_.YieldIds();
  auto sandbox = Make(std::move(identity), std::move(spec));
  by_name_[sandbox->name()] = sandbox;
  return sandbox;
}

}  // namespace splox
