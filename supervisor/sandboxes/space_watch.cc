#include "supervisor/sandboxes/space_watch.h"

#include "base/log.h"

namespace splox {
namespace {

constexpr double kSpaceGapSeconds = 1;

class SpaceWatch {
 public:
  SpaceWatch(EventLoop& loop, DiskStore& disks, Sandboxes& sandboxes, ReclaimSpace reclaim)
      : loop_(loop), disks_(disks), sandboxes_(sandboxes), reclaim_(std::move(reclaim)) {}

  // Checks the store's free space, and never fails. One check runs at a time, and a caller that
  // asks during a check gets another one after it.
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
        if (disks_.space().RoomBytes() >= disks_.guard().levels().reserve) ResumeAll();
      } catch (...) {
        log::Warning("cannot make room in the store: ", CurrentFailure());
      }
    }
  }

  Task<void> MakeRoom() {
    const uint64_t wanted = disks_.guard().levels().reclaim;
    if (disks_.space().RoomBytes() >= wanted) co_return;
    auto give_back = [&disks = disks_.files()] { return disks.GiveBack(); };
    const uint64_t on_its_way = co_await loop_.ComputeOnThread<uint64_t>(std::move(give_back));
    const uint64_t room = disks_.space().RoomBytes() + on_its_way;
    if (room < wanted) co_await reclaim_(wanted - room);
  }

  void ResumeAll() {
    for (const auto& sandbox : sandboxes_.List()) {
      if (sandbox->state().waits_for_space()) loop_.Detach(sandbox->freezer().ResumeWithSpace());
    }
  }

  EventLoop& loop_;
  DiskStore& disks_;
  Sandboxes& sandboxes_;
  const ReclaimSpace reclaim_;
  bool is_due_ = false, is_looking_ = false;
  kj::ForkedPromise<void> looking_ = nullptr;
};

}  // namespace

Task<void> WatchSpace(EventLoop& loop, DiskStore& disks, Sandboxes& sandboxes,
                      ReclaimSpace reclaim) {
  SpaceWatch watch(loop, disks, sandboxes, std::move(reclaim));
  disks.guard().on_warning = [](const std::string& text) { log::Warning(text); };
  disks.guard().on_report = [&](uint64_t unwritten) {
    disks.space().unwritten = unwritten;
    loop.Detach(watch.Look());
  };
  disks.space().make_room = [&] { return watch.Look(); };
  for (;;) {
    co_await loop.After(kSpaceGapSeconds);
    co_await watch.Look();
  }
}

}  // namespace splox
