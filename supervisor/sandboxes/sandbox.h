// One sandbox: its spec, its state, and the steps that start, pause, stop and remove it.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "jail/protocol/frames.pb.h"
#include "supervisor/git/mirrors.h"
#include "supervisor/sandboxes/commands/installer.h"
#include "supervisor/sandboxes/disk.h"
#include "supervisor/sandboxes/idle_watch.h"
#include "supervisor/sandboxes/jail_builder.h"
#include "supervisor/sandboxes/network/link.h"
#include "supervisor/store/ledger.h"
#include "supervisor/store/store.h"
#include "toolhost/tool_host.h"

namespace splox {

// A sandbox through all its starts and stops. Those take turns, and each runs to its end whether or
// not anyone still waits for it.
class Sandbox : public std::enable_shared_from_this<Sandbox> {
 public:
  using State = rpc::SandboxInfo::State;

  struct Identity {
    std::string id;
    std::string name;  // With "@" and its tenant, if it has one.
    int64_t created_at;
    bool ephemeral;
    bool spare = false;  // Nobody knows of it yet.
  };

  // What a sandbox is built from, and recorded in.
  struct Parts {
    EventLoop& loop;
    Store& store;
    NodeEvents& events;
    Tenants& tenants;
    network::Egress& egress;
    git::Mirrors& mirrors;
    ImageStore& images;
    DiskStore& disks;
    JailBuilder& jails;
  };

  struct Hooks {
    std::function<void(Sandbox&)> admit;    // Fails if there is no room to start it again.
    std::function<void(Sandbox&)> on_halt;  // Its processes are about to end, or have.
    std::function<void(Sandbox&)> discard;  // It is ephemeral, and has been idle.
  };

  // Where the files of a new named sandbox come from, if not from its spec. Each may be unset.
  struct Origin {
    std::function<kj::Promise<void>(Sandbox&)> make_disk;
    std::function<kj::Promise<void>(Sandbox&)> furnish;  // A stop or removal drops it.
    std::function<void(Sandbox&)> record;  // In the transaction that makes the sandbox exist.
  };

  // `parts` and `hooks` must outlast it.
  Sandbox(const Parts& parts, Identity identity, Spec spec, const Hooks& hooks);

  const std::string& id() const { return identity_.id; }
  const std::string& name() const { return identity_.name; }
  const Identity& identity() const { return identity_; }
  const Spec& spec() const { return spec_; }
  SandboxDisk& disk() { return disk_; }
  Grants& grants() { return grants_; }
  const std::string& tenant() const { return grants_.tenant; }
  std::string memory_scope() const { return Memories::Scope(id(), tenant(), spec_.memory_scope); }
  network::Link& link() { return link_; }
  State state() const { return state_; }
  bool has_processes() const { return state_ == State::RUNNING || state_ == State::PAUSED; }

  // Whether it counts against the capacity.
  bool takes_room() const { return state_ != State::STOPPED || (is_new_ && !removed_); }

  // It is stopped or stopping, and its next call starts it.
  bool asleep() const { return asleep_; }

  bool waits_for_space() const { return waits_for_space_ && state_ == State::PAUSED; }

  // Gives it processes that are running already, from an earlier supervisor.
  void Attach(kj::Own<jail::Jail> jail);

  // For one that an earlier supervisor made, after Attach if its processes were found.
  kj::Promise<void> Restore(const std::string& wanted);

  // Of a named one that is about to be made.
  SandboxRecord NewRecord() const;

  // Puts a spare to use. `spec` differs in nothing that it was built from.
  void Assign(std::string name, Spec spec);

  void SetName(std::string name) { identity_.name = std::move(name); }

  kj::Promise<void> CreateDisk(Origin origin);
  kj::Promise<void> Start();
  kj::Promise<void> StartWith(kj::Own<jail::Jail> pooled);
  kj::Promise<void> Stop();
  kj::Promise<void> Sleep();
  kj::Promise<void> Pause();
  kj::Promise<void> Resume();
  kj::Promise<void> Remove();

  // At once, whatever has the turn. It is resumed only if nobody has paused it since.
  void PauseForSpace();
  kj::Promise<void> ResumeWithSpace();

  // `change` is given the network as it is by then.
  kj::Promise<void> ChangeNetwork(std::function<NetworkSpec(const NetworkSpec&)> change);

  // Does `work` with its processes frozen, and no start, stop or pause meanwhile.
  kj::Promise<void> WhileFrozen(std::function<kj::Promise<void>(Fd root)> work);

  // Fails if it is ephemeral.
  void RequireDisk() const;

  // Does `work` to its end, with no start, stop or pause meanwhile.
  kj::Promise<void> WithDisk(std::function<Task<void>()> work);

  // These two are for such work. The second stops the sandbox, has `record` join the transaction
  // that gives it the other disk, and starts it if it had processes.
  Task<void> WithProcessesStill(jail::Jail& jail, std::function<kj::Promise<void>()> work);
  Task<void> SwitchDisk(DraftDisk& other, std::string reason, std::function<void()> record);

  // Does the `work` of a client's call: at once if the sandbox is running, and after a start if it
  // is asleep. Otherwise it fails, saying what to do.
  template <typename Work>
  kj::Promise<void> WhenAwake(Work work) {
    idle_.Touch();
    if (state_ == State::RUNNING) {
      if constexpr (!std::is_void_v<decltype(work())>) return work();
      work();
      return kj::READY_NOW;
    }
    if (!asleep_ && state_ != State::STARTING) RefuseAsNotRunning();
    return InTurn(&Sandbox::DoWake).then(kj::mv(work));
  }

  // It is not idle while the result lives.
  auto Hold() {
    idle_.Hold();
    return kj::defer([self = shared_from_this()] { self->idle_.Release(); });
  }

  // Fails, saying what to do, unless it has processes.
  jail::Jail& jail();

  // Also while it is stopping. Otherwise null.
  const jail::Jail* jail_if_any() const { return jail_.get(); }

  // Adds sandbox.`what` to the node's events.
  void Announce(const std::string& what, const std::string& reason = "");

  // The image's, the network's and the spec's.
  Variables PlainVariables() const;

  // Those, and its secrets as they were when first needed after the start.
  const Variables& variables();

  // A command with the sandbox's variables, and without a program yet.
  jail::Exec PrepareCommand(bool root, const std::string& cwd, const Variables& variables,
                            bool attended = false);

  // Null without a harness.
  std::unique_ptr<toolhost::ToolHost> TakeToolHost();

  // Starts the tool host of the next run, so that it need not wait for Python.
  void PrepareToolHost();

  // Waits until that has listed the harness's files, of which it runs none.
  Task<void> ScanHarness();

  // Has that bring ~/skills up to date, for a command that does not pass a tool host. Never fails.
  kj::Promise<void> UpdateSkills();

  std::string note;  // Its client's.

 private:
  using Transition = Task<void> (Sandbox::*)();

  kj::Promise<void> InTurn(Transition transition);
  kj::Promise<void> InTurn(std::function<Task<void>()> transition);
  Task<kj::Own<jail::Jail>> Launch();
  Task<void> Connect(jail::Jail& jail);
  Task<void> DoChangeNetwork(NetworkSpec network);
  Task<void> DoWhileFrozen(std::function<kj::Promise<void>(Fd)> work);
  Task<void> DoCreateDisk(Origin origin);
  Task<void> DoStart();
  Task<void> DoWake();
  Task<void> DoStop();
  Task<void> DoSleep();
  Task<void> DoSleepIfIdle();
  Task<void> DoPause();
  Task<void> DoResume();
  Task<void> DoResumeWithSpace();
  Task<void> DoRemove();
  Task<void> EndProcesses(const char* reason);
  Task<void> CloneHarnessAndAttach(kj::Own<jail::Jail> jail);
  Task<void> LinkSecondHome();
  void RecordSpec();
  void AbandonClone();
  void Halt();
  void WatchForIdleness();
  void Want(const char* wanted);
  [[noreturn]] void RefuseAsNotRunning() const;

  const Parts& parts_;
  Identity identity_;
  Spec spec_;
  Grants& grants_;
  const Hooks& hooks_;
  State state_ = State::STOPPED;
  bool is_new_ = true;  // Its first start has been admitted, and is not over.
  bool asleep_ = false;
  bool was_paused_ = false;  // Under the last supervisor, which has announced that.
  bool removed_ = false;
  bool waits_for_space_ = false;
  SandboxDisk disk_{parts_.loop, parts_.disks, parts_.jails.jailer(), *this, identity_.id};
  IdleWatch idle_;
  std::optional<Variables> variables_;
  bool is_blank_ = identity_.ephemeral;  // It has never been started.
  bool clone_abandoned_ = false;
  kj::Canceler cloning_;
  kj::Own<jail::Jail> pooled_;  // Until its first start.
  kj::Own<jail::Jail> jail_;
  network::Link link_{parts_.loop, parts_.egress, *this};
  kj::Promise<void> watching_ = nullptr;
  kj::Promise<void> awaiting_idleness_ = nullptr;
  Installer installer_{*this};
  std::unique_ptr<toolhost::ToolHost> next_tool_host_;
  kj::Promise<void> last_transition_ = kj::READY_NOW;
};

}  // namespace splox
