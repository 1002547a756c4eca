#pragma once

#include <map>
#include <memory>

#include "supervisor/sandboxes/pool.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Every sandbox of the node, by name.
class Sandboxes {
 public:
  Sandboxes(Site& site, std::function<void(Sandbox&)> on_halt);

  // Adopts the named sandboxes that are still running, and sweeps what is left of the others.
  Task<void> Open();

  kj::Promise<void> Close(bool stop_named);

  kj::Promise<std::shared_ptr<Sandbox>> CreateNamed(std::string name, Spec spec);

  // The sandbox is removed when the last copy of this pointer is gone.
  kj::Promise<std::shared_ptr<Sandbox>> CreateEphemeral(Spec spec, bool unpooled);

  kj::Promise<void> Remove(std::shared_ptr<Sandbox> sandbox);

  // Fails if there is none.
  std::shared_ptr<Sandbox> Get(const std::string& name) const;

  // Null unless a running sandbox made it.
  std::shared_ptr<Sandbox> FindByConnection(int connection, uid_t peer) const;

  std::vector<std::shared_ptr<Sandbox>> List() const;
  size_t pooled() const { return pool_.size(); }

 private:
  std::shared_ptr<Sandbox> Make(Sandbox::Identity identity, Spec spec);
  std::shared_ptr<Sandbox> Add(Sandbox::Identity identity, Spec spec);
  Task<void> Build(std::shared_ptr<Sandbox> sandbox);
  Task<void> Recover(SandboxRecord record);
  bool IsListed(const std::shared_ptr<Sandbox>& sandbox) const;

  Site& site_;
  std::function<void(Sandbox&)> on_halt_;
  Pool pool_;
  std::map<std::string, std::shared_ptr<Sandbox>> by_name_;
  bool closed_ = false;
};

}  // namespace splox
