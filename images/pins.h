// Delays the removal of files that a backup or an export has yet to read. Such a file is *pinned*.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace splox {
class EventLoop;
}  // namespace splox

namespace splox::images {

// The removal of a pinned file returns at once, so that a slow reader holds up nobody, and takes
// effect when the file's last pin is released.
class Pins {
 public:
  using Names = std::shared_ptr<const std::set<std::string>>;  // Null stands for every name.
  using Remove = std::function<void(const std::vector<std::string>&)>;

  // If `notes` is set, that directory lists the deferred removals for the next supervisor.
  explicit Pins(Remove remove, std::filesystem::path notes = {})
      : remove_(std::move(remove)), notes_(std::move(notes)) {}

  // Pins the names for as long as the result lives. Call it, and drop the result, on the event
  // loop. The other methods are for any thread.
  std::shared_ptr<void> Pin(EventLoop& loop, Names names);
  bool IsPinned(const std::string& name);

  // Whether the name is pinned. If so, `remove` is called for it later.
  bool Defers(const std::string& name);

  // Does the removals that an earlier supervisor had deferred.
  void RemoveLeftovers();

 private:
  void Release(const Names& names);
  bool IsPinnedWhileLocked(const std::string& name) const;
  void RemoveNow(const std::vector<std::string>& names);

  const Remove remove_;
  const std::filesystem::path notes_;
  std::mutex mutex_;
  std::multiset<Names> pinned_;
  std::set<std::string> deferred_;
};

}  // namespace splox::images
