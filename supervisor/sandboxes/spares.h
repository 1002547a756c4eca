// Builds sandboxes with a mounted harness before they are asked for.
#pragma once

#include <deque>
#include <list>

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Whole sandboxes, with their disk, harness and tool host, for the specs that are asked for again
// and again. Starting Python takes several times as long as building a sandbox. None has run any of
// the harness's code, and none is used twice.
class Spares {
 public:
  Spares(const Sandbox::Parts& parts, const Config& config, const Sandbox::Hooks& hooks);

  // Notes the demand. The result, if any, is running, and waits for Sandbox::Assign.
  std::shared_ptr<Sandbox> Take(const Spec& spec, const std::string& tenant, bool ephemeral);

  // Before that image is removed.
  void Forget(const std::string& image_id);

  // Discards them all if id ranges are getting scarce.
  void YieldIds();

  size_t size() const;

  Task<void> Close();

 private:
  struct Shelf {
    Spec spec;
    std::string tenant;
    bool ephemeral;
    std::string host;  // What its sandboxes were built from. Empty until it is in demand.
    std::deque<std::shared_ptr<Sandbox>> ready;
    double asked_at = 0;
  };

  std::string DescribeHost(const Spec& spec);
  void Clear(Shelf& shelf);
  void Discard(const std::shared_ptr<Sandbox>& sandbox);
  void DropShelves(const std::function<bool(const Shelf&)>& unwanted);
  Task<void> DropUnasked();
  Task<void> Fill();
  Task<void> Build(std::shared_ptr<Shelf> shelf);

  const Sandbox::Parts& parts_;
  const Config& config_;
  const Sandbox::Hooks& hooks_;
  Fd mount_table_;
  std::vector<std::pair<std::string, std::string>> host_mounts_;  // Places and options.
  std::list<std::shared_ptr<Shelf>> shelves_;                     // By recent use.
  bool filling_ = false;
  kj::Promise<void> filled_ = kj::READY_NOW;
  kj::Promise<void> expiring_ = nullptr;
  kj::Promise<void> discarded_ = kj::READY_NOW;
};

}  // namespace splox
