#include "supervisor/images/scratch_jail.h"

#include <utility>

#include "supervisor/store/ids.h"

namespace splox {
namespace {

constexpr jail::Limits kScratchLimits{.memory_bytes = 4ULL << 30, .pids = 32};
constexpr uint64_t kScratchBytes = 16 << 20;

}  // namespace

jail::JailRequest ScratchJails::Plan(const images::Image& image, jail::IdRanges::Claim ids) const {
  jail::JailRequest request{.id = NewSandboxId(), .limits = kScratchLimits, .ids = std::move(ids)};
  request.tree.set_scratch_bytes(kScratchBytes);
  request.tree.set_shm_bytes(kScratchBytes);
  images_.Describe(image, request.tree);
  return request;
}

kj::Promise<ScratchJail::Ptr> ScratchJails::Launch(jail::JailRequest request,
                                                   std::shared_ptr<const void> held) {
  return loop_.RunToEnd<ScratchJail::Ptr>(LaunchOn(std::move(request), "", std::move(held)));
}

kj::Promise<ScratchJail::Ptr> ScratchJails::View(Purpose purpose, const images::Image& image,
                                                 std::string disk, jail::IdRanges::Claim ids,
                                                 std::shared_ptr<const void> held,
                                                 jail::Login login) {
  jail::JailRequest request = Plan(image, std::move(ids));
  jail::DescribeLogin(login, request.tree);
  request.tree.set_shows_disk(purpose == Purpose::kCompare);
  auto all_held = std::make_shared<std::vector<std::shared_ptr<const void>>>(1, std::move(held));
  for (const std::string& layer : image.layers()) all_held->push_back(images_.Pin(layer));
  return loop_.RunToEnd<ScratchJail::Ptr>(
      LaunchOn(std::move(request), std::move(disk), std::move(all_held)));
}

Task<ScratchJail::Ptr> ScratchJails::LaunchOn(jail::JailRequest request, std::string disk,
                                              std::shared_ptr<const void> held) {
  auto open = [&disks = disks_.files(), disk] {
    Fd image = disks.OpenExclusively(disk);
    // The failure of a repair is ignored, because the disk may still be readable.
    kj::runCatchingExceptions([&] { disks.RepairIfDamaged(disk, image); });
    return image;
  };
  if (!disk.empty()) request.disk = co_await loop_.ComputeOnThread<Fd>(std::move(open));
  auto launched = jailer_.Launch(std::move(request));
  auto jail = co_await launched;
  if (!jail->disk_device().empty()) {
    disks_.guard().Watch(*jail, jail->disk_device(), disks_.files().store(), {});
  }
  const auto scratch = std::make_shared<ScratchJail>(kj::mv(jail), std::move(held));
  std::erase_if(launched_, [](const auto& other) { return other.expired(); });
  launched_.push_back(scratch);
  co_return scratch;
}

void ScratchJails::KillAll() {
  for (const auto& each : std::exchange(launched_, {})) {
    if (const auto scratch = each.lock()) scratch->jail().Kill();
  }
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
