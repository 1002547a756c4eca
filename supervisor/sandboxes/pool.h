// The warm pool, from which an ephemeral sandbox is taken without waiting for it to be built.
#pragma once

#include <deque>
#include <list>
#include <optional>

#include "supervisor/sandboxes/jail_builder.h"

namespace splox {

// An empty command loads the shell and its libraries into the new overlay's caches, so that the
// first real one starts as fast as later ones.
Task<void> WarmUp(jail::Jail& jail);

// Ephemeral sandboxes that are built before they are asked for: some of the default spec, and of
// each of the few that were last in use. None is ever used twice.
class Pool {
 public:
  struct Entry {
    std::string id;
    kj::Own<jail::Jail> jail;
  };

  Pool(EventLoop& loop, const Config& config, JailBuilder& jails);

  // Starts to fill the default shelf.
  void Open();

  std::optional<Entry> Take(const Spec& spec, const std::string& tenant);

  // Before that image is removed.
  void Forget(const std::string& image_id);

  size_t size() const;

  Task<void> Close();

 private:
  struct Shelf {
    Spec spec;
    std::string tenant;         // One of those that have its catalog.
    uint64_t host_version = 0;  // When its sandboxes were built.
    std::deque<Entry> entries;
  };

  Shelf& ShelfFor(const Spec& spec, const std::string& tenant);
  void Clear(Shelf& shelf);
  void FillSoon();
  Task<void> Fill();

  EventLoop& loop_;
  const Config& config_;
  JailBuilder& jails_;
  std::list<std::shared_ptr<Shelf>> shelves_;  // The default, then the others by recent use.
  double taken_at_ = 0;
  bool open_ = false;
  bool filling_ = false;
  kj::Promise<void> filled_ = kj::READY_NOW;
};

}  // namespace splox
