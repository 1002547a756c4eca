#include "supervisor/store/artifacts.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

}  // namespace

Artifacts::Artifacts(EventLoop& loop, Store& store, std::filesystem::path directory)
    : loop_(loop), store_(store), directory_(std::move(directory)) {
  std::filesystem::create_directories(directory_);
  // A supervisor may have died between a file and its record.
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    if (!store_.FindArtifact(entry.path().filename())) std::filesystem::remove(entry);
  }
}

Task<Artifacts::Unnamed> Artifacts::Collect(Fd pipe) {
  auto input = loop_.io().lowLevelProvider->wrapInputFd(std::move(pipe));
  Unnamed unnamed{std::make_shared<Fd>(Open(directory_, O_TMPFILE | O_WRONLY, 0600))};
  const auto buffer = std::make_shared<std::string>(kChunkBytes, '\0');
  for (size_t count = kChunkBytes; count == kChunkBytes;) {
    count = co_await input->tryRead(buffer->data(), kChunkBytes, kChunkBytes);
    unnamed.bytes += static_cast<int64_t>(count);
    if (unnamed.bytes > kMostBytesEach) {
      Fail("the file grew past " + FormatSize(kMostBytesEach) + ", the most for a download.");
    }
    auto write = [file = unnamed.file, buffer, count] {
      if (!WriteAll(*file, {buffer->data(), count})) FailWithErrno("store the file");
      if (count < kChunkBytes) Check(fdatasync(*file), "store the file");
    };
    co_await loop_.OnThread(std::move(write));
  }
  co_return unnamed;
}

void Artifacts::RequireRoom(int64_t bytes) {
  if (store_.ArtifactBytes() + bytes > kMostBytesInAll) {
    Fail("the node keeps at most " + FormatSize(kMostBytesInAll) +
         " of artifacts. Its operator can make room with `splox-node artifact rm`.");
  }
}

void Artifacts::Keep(const Unnamed& unnamed, const ArtifactRecord& record) {
  RequireRoom(record.bytes);
  const std::filesystem::path path = directory_ / record.id;
  Check(linkat(AT_FDCWD, PathOf(*unnamed.file).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW),
        "store the file");
  store_.AddArtifact(record);
}

// A standing run has no record, so its artifacts are known only by the sandbox's name.
std::vector<ArtifactRecord> Artifacts::Of(const std::string& sandbox_id,
                                          const std::string& sandbox_name,
                                          int64_t sandbox_created_at) {
  std::vector<ArtifactRecord> records;
  store_.database().Run(
      "SELECT id, run, sandbox_name, name, bytes, created_at FROM artifacts "
      "WHERE run IN (SELECT id FROM runs WHERE sandbox_id = ?) "
      "  OR (sandbox_name = ? AND created_at >= ?) ORDER BY rowid",
      {sandbox_id, sandbox_name, sandbox_created_at}, [&](const Database::Row& row) {
        records.push_back(
            {row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Integer(4), row.Integer(5)});
      });
  return records;
}

void Artifacts::RequireFile(const std::string& id) const {
  if (std::filesystem::exists(directory_ / id)) return;
  Fail("the file of artifact " + id + " is missing from " + directory_.string() +
       ". Put it back, or remove the artifact with `splox-node artifact rm " + id + "`.");
}

ArtifactRecord Artifacts::Find(const std::string& id, const std::string& tenant) {
  auto record = store_.FindArtifact(id);
  if (record && (tenant.empty() || TenantOf(record->sandbox_name) == tenant))
    return std::move(*record);
  Fail("there is no artifact " + Quoted(id) + ". See `splox-node artifact list`.");
}

kj::Promise<std::string> Artifacts::Read(const std::string& id, uint64_t offset) {
  return loop_.ComputeOnThread<std::string>([path = directory_ / Find(id).id, offset] {
    std::string bytes(kChunkBytes, '\0');
    bytes.resize(
        Check(pread(Open(path, O_RDONLY), bytes.data(), bytes.size(), static_cast<off_t>(offset)),
              "read", path.native()));
    return bytes;
  });
}

kj::Promise<void> Artifacts::Remove(const std::string& id) {
  store_.DeleteArtifact(Find(id).id);
  return loop_.OnThread([this, id] { RemoveFiles({id}); });
}

void Artifacts::RemoveFiles(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    if (!pins_.Defers(id)) std::filesystem::remove(directory_ / id);
  }
}

}  // namespace splox
