// Creates, finds and removes sandboxes, and adopts those of an earlier supervisor.
#pragma once

#include <map>
#include <memory>

#include "supervisor/sandboxes/pool.h"
#include "supervisor/sandboxes/sandbox.h"
#include "supervisor/sandboxes/spares.h"
#include "supervisor/store/shares.h"
#include "supervisor/tenants/capacity.h"

namespace splox {

using SandboxPtr = std::shared_ptr<Sandbox>;

// Every sandbox of the node, by name.
class Sandboxes {
 public:
  Sandboxes(const Sandbox::Parts& parts, const Config& config, Shares& shares,
            std::function<void(Sandbox&)> on_halt);

  // Adopts the named sandboxes that are still running, and removes the leftovers of the others.
  Task<void> Open();

  // Call this after Open(). In the background, it fills the pool and starts the sandboxes that
  // should be running but are not, as after a reboot.
  void StartWanted();

  kj::Promise<void> Close(bool stop_named);

  // Fails with an error that invites a retry if the node or the tenant has no room for a new
  // sandbox of that spec.
  void Admit(const std::string& tenant, const Spec& resolved, bool ephemeral);

  void RequireRoomFor(const std::string& tenant, const Load& more);

  // Does the same for a change of the sandbox's spec. Returns the changed spec, resolved.
  Spec AdmitChange(Sandbox& sandbox, Spec changed);

  // Returns the names of the sandboxes that mount the volume, or will at their next start.
  std::vector<std::string> UsersOfVolume(const std::string& name) const;

  // Returns what the sandboxes and volumes of `tenant` take up, or those of the whole node if
  // `tenant` is empty. Runs are not counted.
  Load LoadOf(const std::string& tenant) const;

  // Fails unless `name` is valid and no sandbox has it.
  void CheckFree(const std::string& name) const;

  // With an `origin`, the spec's `image_id` and `login` are used as they are.
  kj::Promise<std::shared_ptr<Sandbox>> CreateNamed(std::string name, Spec spec,
                                                    std::optional<Sandbox::Origin> origin = {},
                                                    bool unpooled = false);

  // Returns the sandbox `name` once it has been made. Fails if there is no such sandbox, or if it
  // has another spec.
  kj::Promise<std::shared_ptr<Sandbox>> Reuse(const std::string& name, Spec spec);

  struct EphemeralOptions {
    std::string tenant;
    bool unpooled = false;
    bool admitted = false;  // True skips the capacity check, for a run that is in progress.
  };

  // The sandbox is removed when the last copy of the returned pointer is gone.
  kj::Promise<std::shared_ptr<Sandbox>> CreateEphemeral(Spec spec, const EphemeralOptions& options);

  kj::Promise<void> Remove(std::shared_ptr<Sandbox> sandbox);

  // Renames a named sandbox. The node's events show that as a removal and a creation.
  void Rename(const std::shared_ptr<Sandbox>& sandbox, const std::string& name);

  bool Has(const std::string& name) const { return by_name_.contains(name); }

  // Fails if there is no such sandbox. The error suggests only names of the same tenant.
  std::shared_ptr<Sandbox> Get(const std::string& name) const;

  // Returns null if the sandbox is gone.
  std::shared_ptr<Sandbox> FindById(const std::string& id) const;

  // Returns the running sandbox whose process opened that connection, or null.
  std::shared_ptr<Sandbox> FindByConnection(int connection, uid_t peer) const;

  std::vector<std::shared_ptr<Sandbox>> List() const;

  // The names of the sandboxes whose disks are kept although their records cannot be read.
  std::vector<std::string> Unread() const;

  // Drops the pooled and spare sandboxes of an image that is about to be removed.
  void ForgetImage(const std::string& image_id);

  // Replaces the pooled and spare sandboxes, which were built for an earlier config.
  void RebuildStocks();
  size_t pooled() const { return pool_.size(); }
  size_t spares() const { return spares_.size(); }

 private:
  std::shared_ptr<Sandbox> Make(Sandbox::Identity identity, Spec spec);
  std::shared_ptr<Sandbox> Add(Sandbox::Identity identity, Spec spec);
  std::shared_ptr<Sandbox> AddSpare(const std::string& name, const std::string& tenant,
                                    const Spec& spec);
  Task<void> Build(std::shared_ptr<Sandbox> sandbox, Sandbox::Origin origin);
  std::shared_ptr<Sandbox> Lease(std::shared_ptr<Sandbox> sandbox);
  Task<void> StartInTurn(std::vector<std::shared_ptr<Sandbox>> sandboxes);
  void RequireVolumes(const Spec& spec, const std::string& tenant) const;
  kj::Promise<void> Reconnect();
  Task<void> Recover(SandboxRecord record);
  bool IsListed(const std::shared_ptr<Sandbox>& sandbox) const;

  const Sandbox::Parts parts_;
  Shares& shares_;
  const Sandbox::Hooks hooks_;
  Pool pool_;
  Spares spares_;
  std::map<std::string, std::shared_ptr<Sandbox>> by_name_;
  std::map<std::string, kj::ForkedPromise<void>> being_built_;  // By id.
  bool closed_ = false;
};

}  // namespace splox
