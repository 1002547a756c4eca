#pragma once

#include <functional>
#include <map>
#include <memory>

#include "jail/frames.pb.h"
#include "supervisor/sandboxes/site.h"
#include "toolhost/tool_host.h"

namespace splox {

// A sandbox through all its starts and stops. Those take turns, and each runs to its end whether or
// not anyone still waits for it.
class Sandbox : public std::enable_shared_from_this<Sandbox> {
 public:
  using State = rpc::SandboxInfo::State;

  struct Identity {
    std::string id;
    std::string name;
    int64_t created_at;
    bool ephemeral;
  };

  // `on_halt` hears when its processes are about to end, or have.
  Sandbox(Site& site, Identity identity, Spec spec, std::function<void(Sandbox&)> on_halt);

  const std::string& id() const { return identity_.id; }
  const std::string& name() const { return identity_.name; }
  const Identity& identity() const { return identity_; }
  const Spec& spec() const { return spec_; }
  State state() const { return state_; }

  // Gives it processes that are running already, from the pool or an earlier supervisor.
  void Attach(kj::Own<jail::Jail> jail);

  kj::Promise<void> CreateDisk();
  kj::Promise<void> Start();
  kj::Promise<void> Stop();
  kj::Promise<void> Remove();

  // Fails, saying what to do, unless it is running.
  jail::Jail& jail();

  // The spec's, and its secrets as they were when first needed after the start.
  const Variables& variables();

  // A command with the sandbox's variables, and without a program yet.
  jail::Exec PrepareCommand(bool root, const std::string& cwd, const Variables& variables,
                            bool attended = false);

  // Null without a harness.
  std::unique_ptr<toolhost::ToolHost> TakeToolHost();

  // Starts the tool host of the next run, so that it need not wait for Python.
  void PrepareToolHost();

 private:
  using Transition = Task<void> (Sandbox::*)();

  kj::Promise<void> InTurn(Transition transition);
  Task<void> DoCreateDisk();
  Task<void> DoStart();
  Task<void> DoStop();
  Task<void> DoRemove();
  Task<void> CloneHarnessAndAttach(kj::Own<jail::Jail> jail);
  void AbandonClone();
  void Halt();

  Site& site_;
  const Identity identity_;
  const Spec spec_;
  std::function<void(Sandbox&)> on_halt_;
  State state_ = State::STOPPED;
  bool removed_ = false;
  std::optional<Variables> variables_;
  bool is_blank_ = identity_.ephemeral;  // It has never been started.
  bool clone_abandoned_ = false;
  kj::Canceler cloning_;
  kj::Own<jail::Jail> jail_;
  kj::Promise<void> watching_ = nullptr;
  std::unique_ptr<toolhost::ToolHost> next_tool_host_;
  kj::Promise<void> last_transition_ = kj::READY_NOW;
};

}  // namespace splox
