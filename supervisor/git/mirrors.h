// The node's own bare copies of remotes.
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
  std::string default_branch;               // If it was asked for.
  Fd bundle;                                // None if nothing is new.
};

struct Pushed {
  bool accepted;
  std::string said;
};

// One remote, through its mirror. Dropping a promise kills the git behind it.
class Link {
 public:
  Link(EventLoop& loop, const Config& config, Remote remote, std::shared_ptr<Mirror> mirror)
      : loop_(loop), config_(config), remote_(std::move(remote)), mirror_(std::move(mirror)) {}

  // The bundle leaves out what `tips` reach.
  kj::Promise<Fetched> Fetch(std::vector<std::string> tips, bool find_default_branch);

  // Fetches, and reads that file at a branch, tag or commit, or else at the default branch. Empty
  // if there is none. The promise may outlive the link.
  kj::Promise<std::string> FetchSandboxToml(std::string ref);

  // After a Fetch. `bundle` is a pipe that brings what the remote lacks of `commit`, if anything.
  kj::Promise<Pushed> Push(Fd bundle, std::string commit, std::string branch);

 private:
  template <typename T, typename Work>
  kj::Promise<T> OnThread(Work work);

  EventLoop& loop_;
  const Config& config_;
  Remote remote_;
  std::shared_ptr<Mirror> mirror_;
};

// Keeps the mirrors that were used last. They last no longer than the supervisor's ids.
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
  std::list<std::pair<std::string, std::shared_ptr<Mirror>>> recent_;
};

}  // namespace splox::git
