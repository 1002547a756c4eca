// Builds sandboxes with a mounted harness before they are asked for.
#pragma once

#include "supervisor/sandboxes/sandbox.h"
#include "supervisor/sandboxes/stock.h"

namespace splox {

struct SpareKind {
  Spec spec;
  std::string tenant;
  bool ephemeral;
  double asked_at = 0;
};

// Keeps whole sandboxes, with their disk, harness and tool host, for the specs that are asked for
// again and again. Starting Python takes several times as long as building a sandbox. No spare has
// run any of the harness's code.
class Spares final : private Stock<SpareKind, std::shared_ptr<Sandbox>>::Policy {
 public:
  Spares(const Sandbox::Parts& parts, const Config& config, const Sandbox::Hooks& hooks);

  // Notes that the spec is in demand. Returns null, or a running spare for Sandbox::Assign().
  std::shared_ptr<Sandbox> Take(const Spec& spec, const std::string& tenant, bool ephemeral);

  // Call this before that image is removed.
  void Forget(const std::string& image_id) { stock_.DropImage(image_id); }

  // Discards every spare, because the config has changed.
  void Reset() { stock_.Reset(config_.pool); }

  // Discards every spare if free ranges of user ids are getting scarce.
  void YieldIds();

  size_t size() const { return stock_.size(); }

  Task<void> Close();

 private:
  using Shelf = Stock<SpareKind, std::shared_ptr<Sandbox>>::Shelf;

  std::string DescribeHost(const Spec& spec);
  Task<void> DropUnasked();

  kj::Promise<void> BeforeRefill() override;
  bool MayBuild() const override;
  Task<void> Build(std::shared_ptr<Shelf> shelf) override;
  bool OnBuildFailure(Shelf& shelf, const std::string& cause) override;
  bool IsAlive(const std::shared_ptr<Sandbox>& spare) const override;
  void Discard(std::shared_ptr<Sandbox> spare) override;

  const Sandbox::Parts& parts_;
  const Config& config_;
  const Sandbox::Hooks& hooks_;
  Fd mount_table_;
  std::vector<std::pair<std::string, std::string>> host_mounts_;  // Mount points and options.
  kj::Promise<void> discarded_ = kj::READY_NOW;
  Stock<SpareKind, std::shared_ptr<Sandbox>> stock_;
  kj::Promise<void> expiring_ = nullptr;
};

}  // namespace splox
