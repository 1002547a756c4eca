// The warm pool, from which an ephemeral sandbox is taken without waiting for it to be built.
#pragma once

#include <optional>

#include "supervisor/sandboxes/jail_builder.h"
#include "supervisor/sandboxes/stock.h"

namespace splox {

// Runs an empty command. That loads the shell and its libraries into the new overlay's caches, so
// the first real command starts as fast as later ones.
Task<void> WarmUp(jail::Jail& jail);

struct PooledKind {
  Spec spec;
  std::string tenant;  // Any one of the tenants that see the same tools.
};

struct PooledJail {
  std::string id;
  kj::Own<jail::Jail> jail;
};

// Keeps bare jails for the default spec, and for each of the few specs that were used last.
class Pool final : private Stock<PooledKind, PooledJail>::Policy {
 public:
  Pool(EventLoop& loop, const Config& config, JailBuilder& jails);

  // Starts to build jails of the default spec.
  void Open();

  // Replaces all jails with those of the config as it is now.
  void Rebuild();

  std::optional<PooledJail> Take(const Spec& spec, const std::string& tenant);

  // Call this before that image is removed.
  void Forget(const std::string& image_id) { stock_.DropImage(image_id); }

  size_t size() const { return stock_.size(); }

  kj::Promise<void> Close();

 private:
  using Shelf = Stock<PooledKind, PooledJail>::Shelf;

  Shelf& ShelfFor(const Spec& spec, const std::string& tenant);

  kj::Promise<void> BeforeRefill() override { return loop_.Yield(); }
  bool MayBuild() const override { return open_; }
  Task<void> Build(std::shared_ptr<Shelf> shelf) override;
  bool OnBuildFailure(Shelf& shelf, const std::string& cause) override;
  bool IsAlive(const PooledJail& pooled) const override { return pooled.jail->alive(); }
  void Discard(PooledJail pooled) override { pooled.jail->Kill(); }

  EventLoop& loop_;
  JailBuilder& jails_;
  const Config& config_;
  Spec default_spec_;
  double taken_at_ = 0;
  bool open_ = false;
  Stock<PooledKind, PooledJail> stock_;
};

}  // namespace splox
