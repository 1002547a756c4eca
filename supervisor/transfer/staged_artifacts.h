// Imports the artifacts of an exported sandbox.
#pragma once

#include <functional>

#include "supervisor/store/artifacts.h"
#include "supervisor/transfer/staged_chats.h"

namespace splox {

// Stage writes the files of an archive's artifacts. They are deleted with this object, unless
// Record has added their records.
//
// An artifact keeps its id, unless the node has another by that id.
class StagedArtifacts {
 public:
  // Writes the archive's member of that name to the file.
  using Read = std::function<Task<void>(std::string member, int file, uint64_t most_bytes)>;

  StagedArtifacts(EventLoop& loop, Store& store, Space& space, Artifacts& artifacts,
                  std::string tenant)
      : loop_(loop),
        store_(store),
        space_(space),
        artifacts_(artifacts),
        tenant_(std::move(tenant)) {}
  ~StagedArtifacts() noexcept;

  // Call it once the chats are staged, since their runs may have got other ids.
  Task<void> Stage(std::vector<ArtifactRecord> listed, const StagedChats& chats, Read read);

  // Call it in the transaction that makes the sandbox exist.
  void Record(const Sandbox& made);

  // Maps the archive's id of each artifact that needed a new id to that id.
  const std::map<std::string, std::string>& renamed() const { return renamed_; }

 private:
  bool HasComeBack(const ArtifactRecord& record);
  bool TryName(int file, const std::string& id);

  EventLoop& loop_;
  Store& store_;
  Space& space_;
  Artifacts& artifacts_;
  const std::string tenant_;
  std::vector<ArtifactRecord> added_;
  std::vector<std::string> come_back_;
  std::map<std::string, std::string> renamed_;
};

}  // namespace splox
