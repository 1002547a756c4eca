#include "supervisor/sandboxes/space_watch.h"

#include "base/log.h"

namespace splox {
namespace {

constexpr double kSpaceGapSeconds = 1;

class SpaceWatch {
 public:
  SpaceWatch(Site& site, Sandboxes& sandboxes, GiveWay give_way)
      : site_(site), sandboxes_(sandboxes), give_way_(std::move(give_way)) {}

  // One look runs at a time, and whoever asks meanwhile gets one more after it. Never fails.
  kj::Promise<void> Look() {
    is_due_ = true;
    if (!is_looking_) looking_ = LookWhileDue().Promise().fork();
    return looking_.addBranch();
  }

 private:
  Task<void> LookWhileDue() {
    is_looking_ = true;
    KJ_DEFER(is_looking_ = false);
    while (std::exchange(is_due_, false)) {
      try {
        co_await MakeRoom();
        if (site_.space.RoomBytes() >= site_.guard.levels().reserve) ResumeAll();
      } catch (...) {
        log::Warning("cannot make room in the store: ", CurrentFailure());
      }
    }
  }

  Task<void> MakeRoom() {
    const uint64_t wanted = site_.guard.levels().give_way;
    if (site_.space.RoomBytes() >= wanted) co_return;
    auto give_back = [&disks = site_.disks] { return disks.GiveBack(); };
    const uint64_t on_its_way = co_await site_.loop.ComputeOnThread<uint64_t>(std::move(give_back));
    const uint64_t room = site_.space.RoomBytes() + on_its_way;
    if (room < wanted) co_await give_way_(wanted - room);
  }

  void ResumeAll() {
    for (const auto& sandbox : sandboxes_.List()) {
      if (sandbox->waits_for_space()) site_.loop.Detach(sandbox->ResumeWithSpace());
    }
  }

  Site& site_;
  Sandboxes& sandboxes_;
  const GiveWay give_way_;
  bool is_due_ = false, is_looking_ = false;
  kj::ForkedPromise<void> looking_ = nullptr;
};

}  // namespace

Task<void> WatchSpace(Site& site, Sandboxes& sandboxes, GiveWay give_way) {
  SpaceWatch watch(site, sandboxes, std::move(give_way));
  site.guard.on_warning = [](const std::string& text) { log::Warning(text); };
  site.guard.on_report = [&](uint64_t unwritten) {
    site.space.unwritten = unwritten;
    site.loop.Detach(watch.Look());
  };
  site.space.make_room = [&] { return watch.Look(); };
  for (;;) {
    co_await site.loop.After(kSpaceGapSeconds);
    co_await watch.Look();
  }
}

}  // namespace splox
