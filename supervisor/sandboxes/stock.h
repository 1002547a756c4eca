// Keeps sandboxes that were built before anyone asked for them, and builds more in the background.
// The warm pool (pool.h) and the spares (spares.h) are two stocks with different policies.
#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/errors.h"
#include "base/task.h"

namespace splox {

// An `Item` is one pre-built sandbox, which is handed out at most once. A `Kind` says what items
// are built from, and has a member `spec`. The items of one kind wait together on a shelf.
template <typename Kind, typename Item>
class Stock {
 public:
  static constexpr size_t kMostShelves = 4;

  struct Shelf {
    Kind kind;
    bool pinned = false;  // A pinned shelf stays first, and never gives way to a newer one.

    // Describes the host's files as the items see them. While it is empty, no item is built.
    std::string host;
    std::deque<Item> ready;
  };

  class Policy {
   public:
    // The wait before a refill, which lets the caller of Take() go first.
    virtual kj::Promise<void> BeforeRefill() = 0;
    virtual bool MayBuild() const = 0;

    // Builds at most one item, and gives it to Put(). It is called for as long as a shelf has room.
    virtual Task<void> Build(std::shared_ptr<Shelf> shelf) = 0;

    // Hears why Build() failed, and returns whether the refill goes on.
    virtual bool OnBuildFailure(Shelf& shelf, const std::string& cause) = 0;

    virtual bool IsAlive(const Item& item) const = 0;
    virtual void Discard(Item item) = 0;

   protected:
    ~Policy() = default;
  };

  Stock(Policy& policy, size_t items_per_shelf)
      : policy_(policy), items_per_shelf_(items_per_shelf) {}

  // Returns the shelf whose kind `matches`, or null. That shelf becomes the most recently used.
  template <typename Matches>
  Shelf* Find(Matches matches) {
    const auto found =
        std::ranges::find_if(shelves_, [&](const auto& shelf) { return matches(shelf->kind); });
    if (found == shelves_.end()) return nullptr;
    if (!(*found)->pinned) shelves_.splice(FirstUnpinned(), shelves_, found);
    return found->get();
  }

  // Adds an empty shelf. If there are too many then, the least recently used one is dropped.
  Shelf& Add(Kind kind, bool pinned = false) {
    const auto shelf = std::make_shared<Shelf>(Shelf{std::move(kind), pinned});
    shelves_.insert(FirstUnpinned(), shelf);
    size_t place = 0;
    DropIf([&place](const Kind&) { return ++place > kMostShelves; });
    return *shelf;
  }

  // Discards the shelf's items if they were built for another `host`.
  void Refresh(Shelf& shelf, std::string host) {
    if (shelf.host == host) return;
    Clear(shelf);
    shelf.host = std::move(host);
  }

  // Hands out the oldest item that is still alive, and discards those that have died.
  std::optional<Item> Take(Shelf& shelf) {
    for (auto item = shelf.ready.begin(); item != shelf.ready.end();) {
      if (policy_.IsAlive(*item)) {
        ++item;
      } else {
        policy_.Discard(std::move(*item));
        item = shelf.ready.erase(item);
      }
    }
    if (shelf.ready.empty()) return std::nullopt;
    Item item = std::move(shelf.ready.front());
    shelf.ready.pop_front();
    return item;
  }

  // Stores an item whose build began when the shelf had that `host`. If the shelf has been
  // refreshed, cleared or dropped since, the item is discarded.
  void Put(Shelf& shelf, const std::string& host, Item item) {
    if (shelf.host != host) return policy_.Discard(std::move(item));
    shelf.ready.push_back(std::move(item));
  }

  // Fills the shelves in the background, one item at a time, unless that is under way.
  void Refill() {
    if (!std::exchange(filling_, true)) filled_ = Fill().Promise().eagerlyEvaluate(nullptr);
  }

  // Discards the shelf's items. No more are built for it until the next Refresh().
  void Clear(Shelf& shelf) {
    for (Item& item : std::exchange(shelf.ready, {})) policy_.Discard(std::move(item));
    shelf.host.clear();
  }

  template <typename Unwanted>
  void DropIf(Unwanted unwanted) {
    std::erase_if(shelves_, [&](const auto& shelf) {
      if (!unwanted(shelf->kind)) return false;
      Clear(*shelf);
      return true;
    });
  }

  void DropImage(const std::string& image_id) {
    DropIf([&](const Kind& kind) { return kind.spec.image_id == image_id; });
  }

  void DropAll() {
    DropIf([](const Kind&) { return true; });
  }

  // Drops every shelf, and gives later ones another size.
  void Reset(size_t items_per_shelf) {
    DropAll();
    items_per_shelf_ = items_per_shelf;
  }

  // Drops every shelf. The promise resolves once a build that is under way has ended.
  kj::Promise<void> Close() {
    DropAll();
    return std::exchange(filled_, kj::READY_NOW);
  }

  // Returns null if there is no shelf.
  const Kind* least_recently_used() const {
    return shelves_.empty() ? nullptr : &shelves_.back()->kind;
  }

  // The number of items that wait on all shelves.
  size_t size() const {
    size_t count = 0;
    for (const auto& shelf : shelves_) count += shelf->ready.size();
    return count;
  }

 private:
  auto FirstUnpinned() {
    return std::ranges::find_if(shelves_, [](const auto& shelf) { return !shelf->pinned; });
  }

  std::shared_ptr<Shelf> NextToFill() const {
    const auto found = std::ranges::find_if(shelves_, [this](const auto& shelf) {
      return !shelf->host.empty() && shelf->ready.size() < items_per_shelf_;
    });
    return found != shelves_.end() && policy_.MayBuild() ? *found : nullptr;
  }

  Task<void> Fill() {
    KJ_DEFER(filling_ = false);
    co_await policy_.BeforeRefill();
    for (auto shelf = NextToFill(); shelf; shelf = NextToFill()) {
      try {
        co_await policy_.Build(shelf);
      } catch (...) {
        if (!policy_.OnBuildFailure(*shelf, CurrentFailure())) break;
      }
    }
  }

  Policy& policy_;
  size_t items_per_shelf_;
  std::list<std::shared_ptr<Shelf>> shelves_;  // The pinned first, then the most recently used.
  bool filling_ = false;
  kj::Promise<void> filled_ = kj::READY_NOW;
};

}  // namespace splox
