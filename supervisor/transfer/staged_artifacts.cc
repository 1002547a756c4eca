#include "supervisor/transfer/staged_artifacts.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/names.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

int64_t BytesOfAll(const std::vector<ArtifactRecord>& records) {
  int64_t bytes = 0;
  for (const ArtifactRecord& record : records) bytes += record.bytes;
  return bytes;
}

}  // namespace

StagedArtifacts::~StagedArtifacts() noexcept {
  if (added_.empty()) return;
  loop_.Detach(loop_.OnThread([&artifacts = artifacts_, added = std::move(added_)] {
    for (const ArtifactRecord& record : added) {
      std::filesystem::remove(artifacts.directory() / record.id);
    }
  }));
}

Task<void> StagedArtifacts::Stage(std::vector<ArtifactRecord> listed, const StagedChats& chats,
                                  Read read) {
  if (listed.empty()) co_return;
  const std::filesystem::path& directory = artifacts_.directory();
  int64_t room = Artifacts::kMostBytesInAll - store_.ArtifactBytes();
  for (ArtifactRecord& record : listed) {
    record.run = chats.IdOfOwnRun(record.run);
    const bool has_come_back = HasComeBack(record);
    if (!has_come_back && (room -= record.bytes) < 0) {
      artifacts_.RequireRoom(BytesOfAll(added_) + record.bytes);
    }
    space_.RequireReserve(record.bytes);
    const auto file = std::make_shared<Fd>(Open(directory, O_TMPFILE | O_WRONLY, 0600));
    co_await read(archive::MemberOfArtifact(record.id), *file, record.bytes);
    if (lseek(*file, 0, SEEK_END) != record.bytes) Fail("it is damaged: an artifact is cut short");
    if (has_come_back) {
      come_back_.push_back(record.id);
      continue;
    }
    auto flush = [file] { Check(fdatasync(*file), "store an artifact"); };
    co_await loop_.OnThread(std::move(flush));
    const std::string given = record.id;
    while (!TryName(*file, record.id)) record.id = renamed_[given] = RandomId(6);
    added_.push_back(record);
  }
}

// False if the id is taken, also by another import that is in progress.
bool StagedArtifacts::TryName(int file, const std::string& id) {
  if (store_.FindArtifact(id)) return false;
  const std::filesystem::path path = artifacts_.directory() / id;
  if (linkat(AT_FDCWD, PathOf(file).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) {
    return true;
  }
  if (errno != EEXIST) FailWithErrno("store an artifact");
  return false;
}

// Returns whether the node still has this artifact from before its sandbox was exported. The
// archive cannot change the file.
bool StagedArtifacts::HasComeBack(const ArtifactRecord& record) {
  const auto known = store_.FindArtifact(record.id);
  return known && !record.run.empty() && known->run == record.run && known->name == record.name &&
         known->bytes == record.bytes && TenantOf(known->sandbox_name) == tenant_;
}

void StagedArtifacts::Record(const Sandbox& made) {
  if (!added_.empty()) artifacts_.RequireRoom(BytesOfAll(added_));
  for (ArtifactRecord& record : added_) {
    record.sandbox_name = made.name();
    // Without a run, only its time tells it from those of an earlier sandbox of this name.
    const int64_t now = NowMilliseconds();
    record.created_at = record.run.empty() ? now : std::min(record.created_at, now);
    store_.AddArtifact(record);
  }
  for (const std::string& id : come_back_) store_.MoveArtifact(id, made.name());
  added_.clear();
}

}  // namespace splox
