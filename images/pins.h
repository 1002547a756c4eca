#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace splox::images {

// Keeps files that a backup or an export has yet to read. The removal of a pinned file returns at
// once, so that a slow reader holds up nobody, and takes effect when its last pin is released.
// Any thread may use it.
class Pins {
 public:
  using Names = std::shared_ptr<const std::set<std::string>>;  // Null stands for every name.
  using Remove = std::function<void(const std::vector<std::string>&)>;

  // If `notes` is set, that directory lists the deferred removals for the next supervisor.
  explicit Pins(Remove remove, std::filesystem::path notes = {})
      : remove_(std::move(remove)), notes_(std::move(notes)) {}

  // It alone does not block.
  void Add(Names names);
  void Release(const Names& names);

  // Whether the name is pinned. If so, `remove` is called for it later.
  bool Defers(const std::string& name);

  // Does the removals that an earlier supervisor had deferred.
  void RemoveLeftovers();

 private:
  bool IsPinned(const std::string& name) const;
  void RemoveNow(const std::vector<std::string>& names);

  const Remove remove_;
  const std::filesystem::path notes_;
  std::mutex mutex_;
  std::multiset<Names> pinned_;
  std::set<std::string> deferred_;
};

}  // namespace splox::images
