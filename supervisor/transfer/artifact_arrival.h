// Imports the artifacts of an exported sandbox.
#pragma once

#include <functional>

#include "supervisor/store/artifacts.h"
#include "supervisor/transfer/arrival.h"

namespace splox {

// The artifacts of a sandbox's archive, on their way into the store. Their files come first, and
// are deleted with this object unless they are recorded.
//
// An artifact keeps its id, unless the node has another by that id.
class ArtifactArrival {
 public:
  // Writes the archive's member of that name to the file.
  using Read = std::function<Task<void>(std::string member, int file, uint64_t most_bytes)>;

  ArtifactArrival(EventLoop& loop, Store& store, Space& space, Artifacts& artifacts,
                  std::string tenant)
      : loop_(loop),
        store_(store),
        space_(space),
        artifacts_(artifacts),
        tenant_(std::move(tenant)) {}
  ~ArtifactArrival() noexcept;

  // Once the chats are staged, since their runs may have got other ids.
  Task<void> Stage(std::vector<ArtifactRecord> listed, const ChatArrival& chats, Read read);

  // In the transaction that makes the sandbox exist.
  void Record(const Sandbox& made);

  // From the archive's ids to those that the artifacts had to be given.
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
