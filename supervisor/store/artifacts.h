// The files that runs have handed to their callers.
#pragma once

#include <filesystem>
#include <memory>

#include "base/errors.h"
#include "base/event_loop.h"
#include "images/pins.h"
#include "supervisor/store/store.h"

namespace splox {

class Artifacts {
 public:
  static constexpr int64_t kMostBytesEach = 1LL << 30;
  static constexpr int64_t kMostBytesInAll = 32LL << 30;

  // A file that has no name until Keep gives it one, so that nothing half written stays behind.
  struct Unnamed {
    std::shared_ptr<Fd> file;
    int64_t bytes = 0;
  };

  Artifacts(EventLoop& loop, Store& store, std::filesystem::path directory);

  // Writes all that comes through the pipe to a new file.
  Task<Unnamed> Collect(Fd pipe);
  void Keep(const Unnamed& unnamed, const ArtifactRecord& record);

  // Fails unless the node may keep that many more bytes of artifacts.
  void RequireRoom(int64_t bytes);

  // Returns the sandbox's artifacts, oldest first. The time tells them from those of an earlier
  // sandbox with the same name.
  std::vector<ArtifactRecord> Of(const std::string& sandbox_id, const std::string& sandbox_name,
                                 int64_t sandbox_created_at);

  // The directory has a file for each artifact, named by its id. The next supervisor deletes the
  // files that have no record.
  const std::filesystem::path& directory() const { return directory_; }
  images::Pins& pins() { return pins_; }

  // Fails, naming the way out, if the artifact's file is gone. Any thread may call it.
  void RequireFile(const std::string& id) const;

  // These fail, saying what to do, for an id that is unknown, or is not of the `tenant` named.
  ArtifactRecord Find(const std::string& id, const std::string& tenant = "");
  kj::Promise<std::string> Read(const std::string& id, uint64_t offset);
  kj::Promise<void> Remove(const std::string& id);

 private:
  void RemoveFiles(const std::vector<std::string>& ids);

  EventLoop& loop_;
  Store& store_;
  std::filesystem::path directory_;
  images::Pins pins_{[this](const auto& ids) { RemoveFiles(ids); }};
};

}  // namespace splox
