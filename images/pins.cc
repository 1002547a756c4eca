#include "images/pins.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/event_loop.h"

namespace splox::images {

std::shared_ptr<void> Pins::Pin(EventLoop& loop, Names names) {
  const std::lock_guard lock(mutex_);
  pinned_.insert(names);
  return {nullptr, [this, &loop, names = std::move(names)](void*) {
            loop.Detach(loop.OnThread([this, names] { Release(names); }));
          }};
}

bool Pins::IsPinned(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return IsPinnedWhileLocked(name);
}

void Pins::Release(const Names& names) {
  std::unique_lock lock(mutex_);
  pinned_.erase(pinned_.find(names));
  std::vector<std::string> due;
  std::ranges::copy_if(deferred_, std::back_inserter(due),
                       [this](const std::string& name) { return !IsPinnedWhileLocked(name); });
  for (const std::string& name : due) deferred_.erase(name);
  lock.unlock();
  RemoveNow(due);
}

bool Pins::Defers(const std::string& name) {
  std::unique_lock lock(mutex_);
  if (!IsPinnedWhileLocked(name)) return false;
  deferred_.insert(name);
  lock.unlock();
  if (notes_.empty()) return true;
  // A store that is too full for the note must not refuse a removal.
  mkdir(notes_.c_str(), 0700);
  mknod((notes_ / name).c_str(), S_IFREG | 0600, 0);
  return true;
}

void Pins::RemoveLeftovers() {
  if (!std::filesystem::exists(notes_)) return;
  std::vector<std::string> names;
  for (const auto& note : std::filesystem::directory_iterator(notes_)) {
    names.push_back(note.path().filename());
  }
  RemoveNow(names);
}

bool Pins::IsPinnedWhileLocked(const std::string& name) const {
  return std::ranges::any_of(pinned_,
                             [&](const Names& names) { return !names || names->contains(name); });
}

void Pins::RemoveNow(const std::vector<std::string>& names) {
  remove_(names);
  if (notes_.empty()) return;
  for (const std::string& name : names) {
    std::unique_lock lock(mutex_);
    const bool is_deferred_again = deferred_.contains(name);
    lock.unlock();
    if (!is_deferred_again) unlink((notes_ / name).c_str());
  }
}

}  // namespace splox::images
