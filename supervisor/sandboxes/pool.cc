#include "supervisor/sandboxes/pool.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "jail/host/command.h"
#include "supervisor/sandboxes/spec/prebuilt.h"
#include "supervisor/store/ids.h"

namespace splox {
namespace {

constexpr size_t kMostShelves = 4;
constexpr double kWarmUpSeconds = 10;

// Long enough for a short command in the sandbox just taken, which should not have to share the
// processor with the building of the next.
constexpr double kRefillDelaySeconds = 0.005;

}  // namespace

Task<void> WarmUp(jail::Jail& jail) {
  jail::Exec exec;
  exec.set_cwd("/");
  exec.set_capture_bytes(1);
  jail::Command command(jail, std::move(exec));
  co_await command.Wait(kWarmUpSeconds);
}

Pool::Pool(EventLoop& loop, const Config& config, JailBuilder& jails)
    : loop_(loop), config_(config), jails_(jails) {
  shelves_.push_back(std::make_shared<Shelf>(Shelf{Resolve({}, true, config)}));
}

void Pool::Open() {
  open_ = true;
  ShelfFor(shelves_.front()->spec, "");
  FillSoon();
}

std::optional<Pool::Entry> Pool::Take(const Spec& spec, const std::string& tenant) {
  if (!CanBePrebuilt(spec, PrebuiltKind::kPooled)) return std::nullopt;
  Shelf& shelf = ShelfFor(spec, tenant);
  FillSoon();
  std::erase_if(shelf.entries, [](const Entry& entry) { return !entry.jail->alive(); });
  if (shelf.entries.empty()) return std::nullopt;
  Entry entry = std::move(shelf.entries.front());
  shelf.entries.pop_front();
  taken_at_ = SteadySeconds();
  return entry;
}

void Pool::Forget(const std::string& image_id) {
  std::erase_if(shelves_, [&](const auto& shelf) {
    if (shelf->spec.image_id == image_id) Clear(*shelf);
    return shelf->spec.image_id == image_id;
  });
}

size_t Pool::size() const {
  size_t count = 0;
  for (const auto& shelf : shelves_) count += shelf->entries.size();
  return count;
}

Pool::Shelf& Pool::ShelfFor(const Spec& spec, const std::string& tenant) {
  auto found = std::ranges::find_if(shelves_, [&](auto& shelf) {
    return BuildsTheSame(shelf->spec, spec, PrebuiltKind::kPooled) &&
           jails_.ShowsSameTools(shelf->tenant, tenant);
  });
  if (found == shelves_.end()) {
    found = shelves_.insert(found, std::make_shared<Shelf>(Shelf{spec, tenant}));
  }
  if (found != shelves_.begin()) shelves_.splice(std::next(shelves_.begin()), shelves_, found);
  if (shelves_.size() > kMostShelves) {
    Clear(*shelves_.back());
    shelves_.pop_back();
  }
  Shelf& shelf = **found;
  if (const uint64_t version = images::HostImage::Version(); version != shelf.host_version) {
    Clear(shelf);
    shelf.host_version = version;
  }
  return shelf;
}

void Pool::Clear(Shelf& shelf) {
  for (Entry& entry : shelf.entries) entry.jail->Kill();
  shelf.entries.clear();
  shelf.host_version = 0;
}

void Pool::FillSoon() {
  if (filling_ || !open_) return;
  filling_ = true;
  filled_ = Fill().Promise().eagerlyEvaluate([this](kj::Exception&& failure) {
    filling_ = false;
    log::Warning("cannot fill the warm pool: ", failure.getDescription());
  });
}

Task<void> Pool::Fill() {
  co_await loop_.Yield();
  const auto has_room = [this](auto& shelf) { return shelf->entries.size() < config_.pool; };
  while (open_ && std::ranges::any_of(shelves_, has_room)) {
    const std::shared_ptr<Shelf> shelf = *std::ranges::find_if(shelves_, has_room);
    const double pause = taken_at_ + kRefillDelaySeconds - SteadySeconds();
    if (pause > 0) {
      co_await loop_.After(pause);
      continue;
    }
    const uint64_t version = shelf->host_version;
    const std::string id = NewSandboxId();
    auto jail = co_await jails_.jailer().Launch(jails_.Plan(id, shelf->spec, shelf->tenant));
    co_await WarmUp(*jail);
    if (shelf->host_version == version) {
      shelf->entries.push_back({id, kj::mv(jail)});
    } else {
      jail->Kill();
    }
  }
  filling_ = false;
}

Task<void> Pool::Close() {
  open_ = false;
  co_await filled_;
  for (const auto& shelf : shelves_) Clear(*shelf);
}

}  // namespace splox
