#include "supervisor/transfer/backup/backup.h"

#include "base/descriptors.h"
#include "base/wording.h"
#include "supervisor/store/snapshot.h"
#include "supervisor/transfer/backup/writer.h"

namespace splox::backup {
namespace {

constexpr char kAuthorityFile[] = "proxy-authority.pem";

// The sandboxes, disks and artifacts that the snapshot's records name.
struct Inventory {
  std::vector<RecordsSnapshot::Sandbox> sandboxes;  // The volumes follow, without an id.
  std::set<std::string> disks;
  std::set<std::string> artifacts;
};

std::shared_ptr<const Inventory> TakeInventory(RecordsSnapshot& snapshot) {
  const auto all = std::make_shared<Inventory>(Inventory{snapshot.Sandboxes()});
  std::ranges::move(snapshot.Volumes(), std::back_inserter(all->sandboxes));
  for (const RecordsSnapshot::Sandbox& sandbox : all->sandboxes) {
    all->disks.insert(sandbox.disk);
    for (const auto& checkpoint : sandbox.checkpoints) all->disks.insert(checkpoint.disk);
  }
  for (std::string& id : snapshot.Artifacts()) all->artifacts.insert(std::move(id));
  return all;
}

// From a layer's path in the state directory to the name of an image that has the layer.
using ImagesByLayer = std::map<std::string, std::string>;

// A backup that lacked something would be found out only at the restore, so it fails instead.
void RequireBackedUpFile(const std::filesystem::path& path, const std::string& what,
                         const std::string& removal) {
  if (std::filesystem::exists(std::filesystem::symlink_status(path))) return;
  Fail("cannot back up " + what + ": its files are missing from the state directory. Remove it " +
       "with `splox-node " + removal + "`, and try again.");
}

void RequireDisksOf(const RecordsSnapshot::Sandbox& sandbox, int store) {
  const auto path = [store](const std::string& disk) {
    return PathOf(store) + "/" + images::Disks::NameInStore(disk);
  };
  const std::string noun = sandbox.id.empty() ? "volume " : "sandbox ";
  const std::string what = noun + Quoted(sandbox.name);
  RequireBackedUpFile(path(sandbox.disk), what, noun + "rm " + sandbox.name);
  for (const auto& [disk, label] : sandbox.checkpoints) {
    RequireBackedUpFile(path(disk), "checkpoint " + Quoted(label) + " of " + what,
                        "checkpoint rm " + sandbox.name + " " + label);
  }
}

void RequireAllFiles(const Backups::Parts& parts, const Inventory& inventory,
                     const ImagesByLayer& layers) {
  for (const std::string& id : inventory.artifacts) parts.artifacts.RequireFile(id);
  for (const auto& [path, image] : layers) {
    RequireBackedUpFile(parts.state_dir / path, "image " + Quoted(image), "image rm " + image);
  }
  if (inventory.sandboxes.empty()) return;
  const Fd store = parts.disks.files().OpenStore();
  for (const auto& sandbox : inventory.sandboxes) RequireDisksOf(sandbox, store);
}

struct CopyOfDisk {
  explicit CopyOfDisk(DiskStore& disks) : draft(disks, DraftDisk::kScratch) {}

  DraftDisk draft;
  bool is_made = false;
};

// After a restore or a rewind, the disk that the records name is a checkpoint, and stands still.
Task<void> CopyUnlessReplaced(Sandbox& sandbox, std::string disk, CopyOfDisk& copy) {
  if (sandbox.disk().name() != disk) co_return;
  co_await sandbox.disk().CopyTo(copy.draft.name());
  copy.is_made = true;
}

class Backup {
 public:
  explicit Backup(const Backups::Parts& parts) : parts_(parts) {}

  ~Backup() noexcept {
    layer_pins_.clear();
    parts_.loop.Detach(kj::evalNow([this] { return parts_.images.Sweep().ignoreResult(); }));
  }

  Task<void> Run(Fd pipe) {
    EventLoop& loop = parts_.loop;
    const std::filesystem::path database = parts_.state_dir / "node.db";
    RequireRoomFor(std::filesystem::file_size(database));
    auto open = [database] { return std::make_shared<RecordsSnapshot>(database); };
    const auto snapshot =
        co_await loop.ComputeOnThread<std::shared_ptr<RecordsSnapshot>>(std::move(open));
    snapshot->Begin();
    PinEverything();
    auto list = [snapshot] { return TakeInventory(*snapshot); };
    inventory_ = co_await loop.ComputeOnThread<std::shared_ptr<const Inventory>>(std::move(list));
    disk_pin_ = parts_.disks.files().pins().Pin(loop, {inventory_, &inventory_->disks});
    artifact_pin_ = parts_.artifacts.pins().Pin(loop, {inventory_, &inventory_->artifacts});
    auto check = [&parts = parts_, inventory = inventory_, layers = layers_] {
      RequireAllFiles(parts, *inventory, layers);
    };
    co_await loop.OnThread(std::move(check));

    auto records = loop.ComputeOnThread<Fd>(
        [snapshot, directory = parts_.state_dir] { return snapshot->CopyInto(directory); });
    for (const RecordsSnapshot::Sandbox& sandbox : inventory_->sandboxes)
      co_await AddUnchangingDisk(sandbox);
    Fd copied = co_await records;
    auto written = Write(std::move(copied), std::move(pipe));
    co_await written;
  }

 private:
  // A low store is a reason to make a backup, so the copy may use half of the reserve.
  void RequireRoomFor(uint64_t bytes) {
    if (parts_.disks.space().RoomBytes() < bytes + parts_.config.reserve / 2)
      parts_.disks.space().RequireReserve(bytes);
  }

  // Call it in the same turn of the event loop as the snapshot begins, before anything that the
  // snapshot names can be removed.
  void PinEverything() {
    disk_pin_ = parts_.disks.files().pins().Pin(parts_.loop, nullptr);
    artifact_pin_ = parts_.artifacts.pins().Pin(parts_.loop, nullptr);
    for (const ImageRecord& record : parts_.images.records()) {
      for (const std::string& layer : record.image.layers()) {
        const std::string path =
            parts_.images.layers().Path(layer).lexically_relative(parts_.state_dir);
        if (layers_.emplace(path, record.name).second)
          layer_pins_.push_back(parts_.images.Pin(layer));
      }
    }
  }

  // Adds to `sources_` a disk that has the sandbox's files, and that nothing changes.
  Task<void> AddUnchangingDisk(const RecordsSnapshot::Sandbox& record) {
    const auto copy = std::make_shared<CopyOfDisk>(parts_.disks);
    if (record.id.empty()) {
      co_await parts_.disks.RequireRoomForCopy(record.disk);
      auto clone = [&disks = parts_.disks.files(), disk = record.disk, to = copy->draft.name()] {
        disks.CopyShared(disk, to);
      };
      co_await parts_.loop.OnThread(std::move(clone));
      copy->is_made = true;
    }
    std::string failure;
    try {
      if (const auto sandbox = parts_.sandboxes.FindById(record.id)) {
        auto copied = sandbox->disk().Use([&own = *sandbox, disk = record.disk, copy] {
          return CopyUnlessReplaced(own, disk, *copy);
        });
        co_await copied;
      }
    } catch (...) {
      if (parts_.sandboxes.FindById(record.id)) failure = CurrentFailure();
    }
    if (!failure.empty()) Fail("cannot back up sandbox " + Quoted(record.name) + ": " + failure);
    copies_.push_back(copy);
    sources_.push_back(copy->is_made ? copy->draft.name() : record.disk);
    if (copy->is_made) co_return;
    auto await_unmount = [&disks = parts_.disks.files(), disk = record.disk] {
      disks.OpenExclusively(disk);
    };
    co_await parts_.loop.OnThread(std::move(await_unmount));
  }

  // A sandbox's disk comes before its checkpoints, so that a restore lays it out in one piece.
  kj::Promise<void> Write(Fd records, Fd pipe) {
    auto write = [&parts = parts_, inventory = inventory_, sources = sources_, layers = layers_,
                  records = std::move(records), pipe = std::move(pipe)]() mutable {
      Plan plan{std::move(records)};
      // The node makes this file only when its proxy first needs it.
      if (std::filesystem::exists(parts.state_dir / kAuthorityFile)) plan.paths = {kAuthorityFile};
      for (const auto& [path, image] : layers) plan.paths.push_back(path);
      for (const std::string& id : inventory->artifacts) plan.paths.push_back("artifacts/" + id);
      const auto name = images::Disks::NameInStore;
      const images::DamagedDisks& damaged = parts.disks.files().damaged();
      for (size_t i = 0; const RecordsSnapshot::Sandbox& sandbox : inventory->sandboxes) {
        if (damaged.Has(sources[i])) plan.damaged.push_back(sandbox.disk);
        plan.disks.push_back({name(sources[i++]), name(sandbox.disk), false});
        for (const auto& [disk, label] : sandbox.checkpoints) {
          plan.disks.push_back({name(disk), name(disk), true});
          if (damaged.Has(disk)) plan.damaged.push_back(disk);
        }
      }
      if (!plan.disks.empty()) plan.store = parts.disks.files().OpenStore();
      RunWriter(parts.state_dir, plan, pipe);
    };
    return parts_.loop.OnThread(std::move(write), WorkKind::kRemote);
  }

  const Backups::Parts& parts_;
  std::shared_ptr<void> disk_pin_, artifact_pin_;
  std::vector<std::shared_ptr<void>> layer_pins_;
  ImagesByLayer layers_;
  std::shared_ptr<const Inventory> inventory_;
  std::vector<std::shared_ptr<CopyOfDisk>> copies_;
  std::vector<std::string> sources_;  // For each sandbox of the inventory.
};

}  // namespace

Task<void> Backups::BackUp(Fd pipe) {
  Backup backup(parts_);
  co_await backup.Run(std::move(pipe));
}

}  // namespace splox::backup
