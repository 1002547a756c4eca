// The node's own bare copies of remote repositories. Sandboxes fetch and push through these
// mirrors, so they never see a remote's credentials.
#pragma once

#include <filesystem>
#include <list>
#include <map>
#include <memory>

#include "base/event_loop.h"
#include "jail/host/id_ranges.h"
#include "supervisor/git/remote.h"

namespace splox::git {

class Mirror;

struct Fetched {
  std::map<std::string, std::string> refs;  // The remote's branches and tags, with their ids.
  std::string default_branch;               // Empty unless it was asked for.
  Fd bundle;                                // Not open if nothing is new.
};

struct Pushed {
  bool accepted;
  std::string remote_message;
};

// A mirror, and the promise that the last job which was queued for it has ended or was dropped.
struct QueuedMirror {
  std::shared_ptr<Mirror> mirror;
  std::shared_ptr<kj::Promise<void>> last_job = std::make_shared<kj::Promise<void>>(kj::READY_NOW);
};

// Reaches one remote through its mirror. Dropping a promise kills the git that works on it.
class Link {
 public:
  Link(EventLoop& loop, const Config& config, Remote remote, QueuedMirror mirror)
      : loop_(loop), config_(config), remote_(std::move(remote)), mirror_(std::move(mirror)) {}

  // Fetches the remote. The bundle leaves out the commits that are reachable from `tips`.
  kj::Promise<Fetched> Fetch(std::vector<std::string> tips, bool find_default_branch);

  // Fetches the remote, and reads its sandbox.toml at `ref`, which is a branch, a tag, a commit, or
  // empty for the default branch. The result is empty if there is no such file. The promise may
  // outlive the link.
  kj::Promise<std::string> FetchSandboxToml(std::string ref);

  // Call Fetch() first. `bundle` is a pipe that brings the parts of `commit` that the remote lacks,
  // if there are any.
  kj::Promise<Pushed> Push(Fd bundle, std::string commit, std::string branch);

 private:
  template <typename T, typename Work>
  kj::Promise<T> OnThread(Work work);

  EventLoop& loop_;
  const Config& config_;
  Remote remote_;
  QueuedMirror mirror_;
};

// Keeps the mirrors that were used last. No mirror outlives the supervisor, because its files
// belong to user ids that this supervisor has claimed.
class Mirrors {
 public:
  Mirrors(EventLoop& loop, const Config& config, jail::IdRanges& ids,
          std::filesystem::path directory);

  Link Open(Remote remote);

 private:
  EventLoop& loop_;
  const Config& config_;
  jail::IdRanges& ids_;
  std::filesystem::path directory_;
  jail::IdRanges::Claim users_;
  uint32_t made_ = 0;
  std::list<std::pair<std::string, QueuedMirror>> recent_;
};

}  // namespace splox::git
