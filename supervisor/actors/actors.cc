#include "supervisor/actors/actors.h"

#include <algorithm>

#include "base/names.h"
#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/runs/harness.h"
#include "supervisor/store/ids.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kLongestActorName = 57;

}  // namespace

void Actors::Open() {
  for (const ActorRecord& record : Mail(parts_.store.database()).Actors()) {
    by_name_[record.name] = std::make_shared<Actor>(parts_, record);
  }
}

void Actors::CheckTenants(const Config& before) {
  for (const ActorRecord& record : Mail(parts_.store.database()).Actors()) {
    const std::string tenant = TenantOf(record.name);
    const bool differs = before.clients.contains(tenant) != parts_.config.clients.contains(tenant);
    if (differs && by_name_.contains(record.name)) by_name_.at(record.name)->Restore(record);
  }
}

Task<bool> Actors::Put(std::string name, std::string serialized_spec, Spec asked) {
  const std::string tenant = TenantOf(name), own_name = WithoutTenant(name);
  CheckName("actor", own_name);
  if (own_name.size() > kLongestActorName) Fail("an actor's name has at most 57 characters.");
  const ActorSpec spec = Deserialize<rpc::ActorSpec>(serialized_spec, ActorSpec::Read);
  for (const Trigger& trigger : spec.triggers) {
    if (!trigger.secret.empty()) parts_.tenants.GrantsOf(tenant).ReadSecret(trigger.secret);
  }
  const std::string question = AgentRequest(spec.program, spec.agent, spec.overrides);

  const uint32_t most = parts_.tenants.GrantsOf(tenant).config.capacity.sandboxes;
  const auto is_its = [&](const auto& entry) { return TenantOf(entry.first) == tenant; };
  if (!tenant.empty() && most > 0 && !by_name_.contains(name) &&
      std::ranges::count_if(by_name_, is_its) >= most) {
    FailForNow("this tenant has as many actors as it may have sandboxes. Remove one.");
  }

  std::shared_ptr<Sandbox> sandbox;
  if (by_name_.contains(name)) sandbox = parts_.sandboxes.FindById(Get(name)->record().sandbox_id);
  const bool existed = sandbox != nullptr;
  bool is_new = false;
  if (!existed) {
    if (!asked.has_harness())
      Fail("an actor needs a harness. Give it one with --harness DIR or --harness-git URL.");
    parts_.admission.RequireOpen();
    // Because of this label, only a sandbox that an earlier try at this call left has the same
    // spec.
    asked.labels["splox/actor"] = own_name;
    const std::string place = WithTenant("actor-" + own_name, tenant);
    is_new = !parts_.sandboxes.Has(place);
    auto made =
        is_new ? parts_.sandboxes.CreateNamed(place, asked) : parts_.sandboxes.Reuse(place, asked);
    sandbox = co_await made;
  }
  std::string failure;
  try {
    const bool has_files = existed || !asked.own_harness;
    if (has_files && sandbox->state().is_running()) co_await CheckAgent(*sandbox, question);
  } catch (...) {
    failure = CurrentFailure();
  }
  if (!failure.empty() && is_new && !by_name_.contains(name))
    co_await parts_.sandboxes.Remove(sandbox);
  if (!failure.empty()) Fail(failure);

  const auto known = by_name_.find(name);
  ActorRecord record = known != by_name_.end() ? known->second->record()
                                               : ActorRecord{.name = name, .chat = NewChatId()};
  record.spec = serialized_spec;
  record.sandbox_id = sandbox->id();
  if (known != by_name_.end()) {
    known->second->Change(record);
  } else {
    Mail(parts_.store.database()).Put(record);
    by_name_[name] = std::make_shared<Actor>(parts_, record);
  }
  co_await parts_.store.database().Sync(parts_.loop);
  co_return existed;
}

Task<void> Actors::CheckAgent(Sandbox& sandbox, std::string request) {
  const std::shared_ptr<Run> run = parts_.runs.Standing(sandbox, RandomId(8));
  KJ_DEFER(parts_.runs.End(run, {"cancelled"}));
  auto asked = run->Tie<std::string>([&] { return AskHarness(*run, std::move(request)); });
  co_await asked;
}

Task<void> Actors::Remove(std::shared_ptr<Actor> actor) {
  Database& database = parts_.store.database();
  auto step = [&actor] {
    actor->RequirePresent();
    return actor->mail().DeleteAnsweredOf(actor->record().name);
  };
  co_await database.WriteInSlices(parts_.loop, step);
  actor->Remove();
  by_name_.erase(actor->record().name);
  const std::shared_ptr<Sandbox> sandbox = parts_.sandboxes.FindById(actor->record().sandbox_id);
  // Removing a sandbox flushes too.
  auto removed = sandbox ? parts_.sandboxes.Remove(sandbox) : database.Sync(parts_.loop);
  co_await removed;
}

std::shared_ptr<Actor> Actors::Get(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [other, actor] : by_name_) {
    if (TenantOf(other) == TenantOf(name)) names.push_back(WithoutTenant(other));
  }
  Fail("there is no actor " + Quoted(name) + "." + Suggestion(WithoutTenant(name), names) +
       " `splox-node actor list` shows them all.");
}

bool Actors::need_node() const {
  return std::ranges::any_of(by_name_, [](auto& entry) { return entry.second->needs_node(); });
}

}  // namespace splox
