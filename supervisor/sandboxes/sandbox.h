// One sandbox, through all its starts and stops. This class starts, stops and removes it, and owns
// the parts that do its other jobs. Each such operation waits for its turn (see turns.h).
#pragma once

#include <functional>
#include <memory>

#include "supervisor/git/mirrors.h"
#include "supervisor/sandboxes/commands/sandbox_environment.h"
#include "supervisor/sandboxes/commands/standby_tool_host.h"
#include "supervisor/sandboxes/disk.h"
#include "supervisor/sandboxes/freezer.h"
#include "supervisor/sandboxes/idle_watch.h"
#include "supervisor/sandboxes/jail_builder.h"
#include "supervisor/sandboxes/network/link.h"
#include "supervisor/sandboxes/recorder.h"
#include "supervisor/sandboxes/state.h"
#include "supervisor/sandboxes/turns.h"

namespace splox {

class Sandbox : public std::enable_shared_from_this<Sandbox> {
 public:
  struct Identity {
    std::string id;
    std::string name;  // A tenant's sandbox has "@" and the tenant at the end of its name.
    int64_t created_at;
    bool ephemeral;
    bool spare = false;  // It was built in advance, and no client knows of it yet.
  };

  // The parts of the node that every sandbox uses.
  struct Parts {
    EventLoop& loop;
    Store& store;
    NodeEvents& events;
    Tenants& tenants;
    network::Egress& egress;
    git::Mirrors& mirrors;
    ImageStore& images;
    DiskStore& disks;
    Volumes& volumes;
    JailBuilder& jails;
  };

  // How a sandbox calls back to its owner.
  struct Hooks {
    std::function<void(Sandbox&)> admit;    // Fails if there is no room to start the sandbox again.
    std::function<void(Sandbox&)> on_halt;  // Its processes are about to end, or have died.
    std::function<void(Sandbox&)> discard;  // Removes an ephemeral sandbox that has been idle.
  };

  // Where the files of a new named sandbox come from, if not from its spec. Each may be unset.
  struct Origin {
    std::function<kj::Promise<void>(Sandbox&)> make_disk;
    std::function<kj::Promise<void>(Sandbox&)> populate;  // A stop or a removal cancels this.
    std::function<void(Sandbox&)> record;  // Runs in the transaction that makes the sandbox exist.
  };

  // `parts` and `hooks` must outlive the sandbox.
  Sandbox(const Parts& parts, Identity identity, Spec spec, const Hooks& hooks);

  const std::string& id() const { return identity_.id; }
  const std::string& name() const { return identity_.name; }
  const Identity& identity() const { return identity_; }
  const Spec& spec() const { return spec_; }
  Grants& grants() { return grants_; }
  const std::string& tenant() const { return grants_.tenant; }
  std::string memory_scope() const { return Memories::Scope(id(), tenant(), spec_.memory_scope); }
  void SetName(std::string name) { identity_.name = std::move(name); }

  const SandboxState& state() const { return state_; }
  SandboxRecorder& recorder() { return recorder_; }
  SandboxDisk& disk() { return disk_; }
  SandboxEnvironment& environment() { return environment_; }
  network::Link& link() { return link_; }
  SandboxFreezer& freezer() { return freezer_; }
  StandbyToolHost& tool_host() { return tool_host_; }

  bool has_processes() const { return state_.has_processes(); }

  // Fails, saying what to do, unless the sandbox has processes.
  jail::Jail& jail();

  // Returns the jail even while the sandbox is stopping, and null if there is none.
  const jail::Jail* jail_if_any() const { return jail_.get(); }

  // Gives the sandbox a jail that is running already, such as one from an earlier supervisor.
  void Attach(kj::Own<jail::Jail> jail);

  // Brings a sandbox of an earlier supervisor into the state that its record names. If its
  // processes still run, call Attach() first.
  kj::Promise<void> Restore(const std::string& wanted);

  // Puts a spare to use. `spec` may differ only in fields that the spare was not built from.
  void Assign(std::string name, Spec spec);

  kj::Promise<void> CreateDisk(Origin origin);
  kj::Promise<void> Start();
  kj::Promise<void> StartWith(kj::Own<jail::Jail> pooled);
  kj::Promise<void> Stop();

  // Stops the sandbox in such a way that the next call to it starts it again.
  kj::Promise<void> Sleep();
  kj::Promise<void> Remove();

  // Stops the sandbox, gives it the `other` disk, and starts it again if it had processes. `record`
  // runs in the transaction that stores the switch. Call this only inside SandboxDisk::Use().
  Task<void> SwitchDisk(DraftDisk& other, std::string reason, std::function<void()> record);

  // `change` is given the network as it is when the turn comes, and returns the new one.
  kj::Promise<void> ChangeNetwork(std::function<NetworkSpec(const NetworkSpec&)> change);

  // Does the same for the whole spec of a named sandbox. Returns the options whose change waits for
  // the next start.
  kj::Promise<std::vector<std::string>> Update(std::function<Spec(const Spec&)> change);

  // Takes from `granted` the fields that need a grant, at once and without recording them. The
  // jail's network follows in its turn, and the others at the next start.
  kj::Promise<void> Regrant(const Spec& granted);

  // Gives new commands and connections the secrets as they are after a reload.
  kj::Promise<void> ReloadSecrets(const Config& before);

  // Does the `work` of a client's call: at once if the sandbox is running, and after a start if it
  // is asleep. Otherwise it fails, saying what to do.
  template <typename Work>
  kj::Promise<void> WhenAwake(Work work) {
    idle_.Touch();
    if (state_.is_running()) {
      if constexpr (!std::is_void_v<decltype(work())>) return work();
      work();
      return kj::READY_NOW;
    }
    if (!state_.asleep() && state_.phase() != Phase::kStarting) state_.RefuseAsNotRunning(name());
    return InTurn(&Sandbox::DoWake).then(kj::mv(work));
  }

  // The sandbox does not count as idle for as long as the result lives.
  auto Hold() {
    idle_.Hold();
    return kj::defer([self = shared_from_this()] { self->idle_.Release(); });
  }

  std::string note;  // Free text that a client has stored with the sandbox.

 private:
  using Phase = SandboxState::Phase;
  using Event = SandboxState::Event;

  kj::Promise<void> InTurn(Task<void> (Sandbox::*operation)());
  Task<kj::Own<jail::Jail>> Launch();
  Task<void> Connect(jail::Jail& jail);
  Task<void> DoChangeNetwork(NetworkSpec network);
  Task<void> DoRearrangeNetwork();
  Task<void> DoUpdate(Spec spec, std::vector<std::string>& pending);
  Task<bool> RestartIfUnused();
  Task<void> DoCreateDisk(Origin origin);
  Task<void> DoStart();
  Task<void> DoWake();
  Task<void> DoStop();
  Task<void> DoSleep();
  Task<void> DoSleepIfIdle();
  Task<void> DoRemove();
  Task<void> EndProcesses(const char* reason);
  Task<void> CloneHarnessAndAttach(kj::Own<jail::Jail> jail);
  Task<void> LinkSecondHome();
  void AbandonClone();
  void Halt();

  const Parts& parts_;
  Identity identity_;
  Spec spec_;
  Grants& grants_;
  const Hooks& hooks_;
  SandboxState state_;
  SandboxRecorder recorder_{parts_.store, parts_.disks.space(), parts_.events, *this};
  Turns turns_{parts_.loop, *this};
  SandboxDisk disk_{parts_.loop, parts_.disks, parts_.volumes, parts_.jails.jailer(),
                    turns_,      *this,        identity_.id};
  SandboxEnvironment environment_{parts_.images, *this};
  bool is_blank_ = identity_.ephemeral;  // The sandbox has no files of its own yet.
  bool clone_abandoned_ = false;
  kj::Canceler cloning_;
  kj::Own<jail::Jail> pooled_;  // A jail from the pool waits here for the first start.

  // The members after the jail refer to it, so they are destroyed before it.
  kj::Own<jail::Jail> jail_;
  network::Link link_{parts_.loop, parts_.egress, *this};
  kj::Promise<void> watching_ = nullptr;
  IdleWatch idle_;
  SandboxFreezer freezer_;
  StandbyToolHost tool_host_{*this};
};

}  // namespace splox
