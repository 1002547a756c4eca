#include "supervisor/sandboxes/sandboxes.h"

#include <algorithm>

#include "rpc/local_socket.h"
#include "rpc/log.h"
#include "supervisor/names.h"
#include "supervisor/sandboxes/shortfalls.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

using State = Sandbox::State;

std::string SerializeSpec(const Spec& spec) {
  capnp::MallocMessageBuilder message;
  WriteSpec(spec, message.initRoot<rpc::SandboxSpec>());
  return Serialize(message);
}

}  // namespace

Sandboxes::Sandboxes(Site& site, std::function<void(Sandbox&)> on_halt)
    : site_(site), on_halt_(std::move(on_halt)), pool_(site) {}

Task<void> Sandboxes::Open() {
  kj::Vector<kj::Promise<void>> recovering;
  for (SandboxRecord& record : site_.store.Sandboxes()) recovering.add(Recover(std::move(record)));
  co_await kj::joinPromises(recovering.releaseAsArray());

  std::set<std::string> cgroups_in_use;
  for (const auto& [name, sandbox] : by_name_) {
    if (sandbox->state() == State::RUNNING)
      cgroups_in_use.merge(sandbox->jail().cgroup().Directories());
  }
  co_await site_.jailer.Sweep(cgroups_in_use);
  if (cgroups_in_use.empty()) site_.host_image.Prune();
  pool_.Open();
}

Task<void> Sandboxes::Recover(SandboxRecord record) {
  const Sandbox::Identity identity{record.id, record.name, record.created_at, false};
  const Spec spec = Deserialize<rpc::SandboxSpec>(record.spec, ReadSpec);
  const auto sandbox = record.whole ? Add(identity, spec) : Make(identity, spec);
  try {
    if (Fd control = rpc::ConnectLocal(site_.InitSocket(record.id)); control.get() >= 0) {
      auto adopted = site_.jailer.Adopt(std::move(control), spec.limits);
      sandbox->Attach(co_await adopted);
    }
  } catch (...) {
    log::Warning("cannot adopt sandbox ", record.name, ": ", CurrentFailure());
  }
  if (!record.whole) co_await sandbox->Remove();
}

kj::Promise<void> Sandboxes::Close(bool stop_named) {
  closed_ = true;
  kj::Vector<kj::Promise<void>> ending;
  ending.add(pool_.Close());
  for (const auto& sandbox : List()) {
    if (sandbox->identity().ephemeral) {
      ending.add(Remove(sandbox));
    } else if (stop_named) {
      ending.add(sandbox->Stop());
    }
  }
  return kj::joinPromises(ending.releaseAsArray());
}

kj::Promise<std::shared_ptr<Sandbox>> Sandboxes::CreateNamed(std::string name, Spec spec) {
  CheckName("sandbox", name);
  RefuseUnenforceable(site_, spec);
  if (by_name_.contains(name)) {
    Fail("sandbox " + Quoted(name) +
         " exists already. Choose another name, or remove it: " + "splox-node sandbox rm " + name);
  }
  auto sandbox = Add({NewSandboxId(), name, NowMilliseconds(), false},
                     Resolve(std::move(spec), false, site_.config));
  auto built = Build(sandbox).Promise().fork();
  site_.loop.Detach(built.addBranch().catch_([](kj::Exception&&) {}));
  return built.addBranch().then([sandbox] { return sandbox; });
}

// The record comes first and is marked whole last, so the next supervisor sweeps a cut-off build.
Task<void> Sandboxes::Build(std::shared_ptr<Sandbox> sandbox) {
  std::string failure;
  try {
    site_.store.AddSandbox({sandbox->id(), sandbox->name(), SerializeSpec(sandbox->spec()),
                            sandbox->identity().created_at, false});
    auto created = sandbox->CreateDisk();
    auto started = sandbox->Start();
    co_await created;
    co_await started;
    if (!IsListed(sandbox)) Fail("the sandbox was removed while it was being made");
    site_.store.MarkSandbox(sandbox->id(), true);
    log::Info("created sandbox ", sandbox->name());
    co_return;
  } catch (...) {
    failure = CurrentFailure();
  }
  co_await Remove(sandbox);
  Fail(failure);
}

kj::Promise<std::shared_ptr<Sandbox>> Sandboxes::CreateEphemeral(Spec spec, bool unpooled) {
  if (closed_) Fail("the node is shutting down");
  RefuseUnenforceable(site_, spec, true);
  spec = Resolve(std::move(spec), true, site_.config);
  auto pooled = unpooled ? std::nullopt : pool_.Take(spec);
  const std::string id = pooled ? pooled->id : NewSandboxId();
  const auto sandbox = Add({id, "_" + id, NowMilliseconds(), true}, std::move(spec));
  std::shared_ptr<Sandbox> lease(sandbox.get(),
                                 [this, sandbox](Sandbox*) { site_.loop.Detach(Remove(sandbox)); });
  if (!pooled) return sandbox->Start().then([lease] { return lease; });
  sandbox->Attach(kj::mv(pooled->jail));
  return lease;
}

kj::Promise<void> Sandboxes::Remove(std::shared_ptr<Sandbox> sandbox) {
  if (IsListed(sandbox)) {
    if (!sandbox->identity().ephemeral) {
      site_.store.MarkSandbox(sandbox->id(), false);
      log::Info("removing sandbox ", sandbox->name());
    }
    by_name_.erase(sandbox->name());
  }
  return sandbox->Remove();
}

bool Sandboxes::IsListed(const std::shared_ptr<Sandbox>& sandbox) const {
  const auto listed = by_name_.find(sandbox->name());
  return listed != by_name_.end() && listed->second == sandbox;
}

std::shared_ptr<Sandbox> Sandboxes::Get(const std::string& name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [other, sandbox] : by_name_) names.push_back(other);
  Fail("there is no sandbox " + Quoted(name) + "." + Suggestion(name, names) +
       " `splox-node sandbox list` shows them all.");
}

std::shared_ptr<Sandbox> Sandboxes::FindByConnection(int connection, uid_t peer) const {
  for (const auto& [name, sandbox] : by_name_) {
    if (sandbox->state() != State::RUNNING) continue;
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
  return std::make_shared<Sandbox>(site_, std::move(identity), std::move(spec), on_halt_);
}

std::shared_ptr<Sandbox> Sandboxes::Add(Sandbox::Identity identity, Spec spec) {
  if (closed_) Fail("the node is shutting down");
  auto sandbox = Make(std::move(identity), std::move(spec));
  by_name_[sandbox->name()] = sandbox;
  return sandbox;
}

}  // namespace splox
