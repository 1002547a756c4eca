#include "supervisor/images/scratch_jail.h"

#include "base/names.h"

namespace splox {
namespace {

constexpr jail::Limits kScratchLimits{.memory_bytes = 4ULL << 30, .pids = 32};
constexpr uint64_t kScratchBytes = 16 << 20;

Task<ScratchJail::Ptr> LaunchScratchJail(Site& site, jail::JailRequest request, std::string disk,
                                         std::shared_ptr<const void> held) {
  auto open = [&disks = site.disks, disk] {
    Fd image = disks.OpenExclusively(disk);
    // What a failed repair has left may still be readable.
    kj::runCatchingExceptions([&] { disks.RepairIfDamaged(disk, image); });
    return image;
  };
  if (!disk.empty()) request.disk = co_await site.loop.ComputeOnThread<Fd>(std::move(open));
  auto launched = site.jailer.Launch(std::move(request));
  auto jail = co_await launched;
  if (!jail->disk_device().empty()) {
    site.guard.Watch(*jail, jail->disk_device(), site.disks.store(), {});
  }
  const auto scratch = std::make_shared<ScratchJail>(kj::mv(jail), std::move(held));
  std::erase_if(site.scratch_jails, [](const auto& other) { return other.expired(); });
  site.scratch_jails.push_back(scratch);
  co_return scratch;
}

}  // namespace

jail::JailRequest ScratchJail::Plan(jail::IdRanges::Claim ids) {
  jail::JailRequest request{.id = NewSandboxId(), .limits = kScratchLimits, .ids = std::move(ids)};
  request.tree.set_scratch_bytes(kScratchBytes);
  request.tree.set_shm_bytes(kScratchBytes);
  return request;
}

kj::Promise<ScratchJail::Ptr> ScratchJail::Launch(Site& site, jail::JailRequest request,
                                                  std::shared_ptr<const void> held) {
  return site.loop.RunToEnd<Ptr>(LaunchScratchJail(site, std::move(request), "", std::move(held)));
}

kj::Promise<ScratchJail::Ptr> ScratchJail::View(Site& site, Purpose purpose,
                                                const images::Image& image, std::string disk,
                                                jail::IdRanges::Claim ids,
                                                std::shared_ptr<const void> held) {
  jail::JailRequest request = Plan(std::move(ids));
  site.images.Describe(image, request.tree);
  request.tree.set_shows_disk(purpose == Purpose::kCompare);
  auto all_held = std::make_shared<std::vector<std::shared_ptr<const void>>>(1, std::move(held));
  for (const std::string& layer : image.layers()) all_held->push_back(site.images.Pin(layer));
  return site.loop.RunToEnd<Ptr>(
      LaunchScratchJail(site, std::move(request), std::move(disk), std::move(all_held)));
}

ScratchJail::~ScratchJail() noexcept {
  jail_->loop().Detach(End().attach(kj::addRef(*jail_), std::move(held_)));
}

Task<Fd> ScratchJail::HandOverRoot() {
  jail::InitRequest request;
  request.set_hand_over_root(true);
  Fd socket = co_await jail_->AskToHandOver(std::move(request));
  if (socket.get() < 0) Fail("a sandbox did not hand over its files");
  co_return std::move(socket);
}

kj::Promise<void> ScratchJail::End() {
  jail_->Kill();
  return jail_->WhenEnded();
}

}  // namespace splox
