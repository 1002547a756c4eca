// Starts sandboxes, and adopts those that an earlier supervisor left running.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "jail/host/filter.h"
#include "jail/host/jail.h"
#include "jail/host/shortfall.h"
#include "jail/protocol/launch.pb.h"

namespace splox::jail {

void DescribeLogin(const Login& login, LaunchSpec& tree);

struct JailRequest {
  std::string id;   // Names its cgroup.
  LaunchSpec tree;  // The overlays, mounts, sizes and listen path. The jailer adds the rest.
  Limits limits;
  FilterOptions filter;  // The jailer sets `judges_set_id`.
  Fd disk;
  IdRanges::Claim ids;  // Another sandbox's ids, if this one is to read that sandbox's files.
};

class Jailer {
 public:
  struct Options {
    std::filesystem::path program;    // splox-jail
    std::filesystem::path directory;  // For the jailer's own files.
    std::string cgroup_name;
  };

  Jailer(EventLoop& loop, IdRanges& ids, const Options& options);

  kj::Promise<kj::Own<Jail>> Launch(JailRequest request);

  // `control` is connected to the socket that a pid 1 listens on. A paused sandbox is resumed.
  kj::Promise<kj::Own<Jail>> Adopt(Fd control, Limits limits);

  // For a short pause. If the supervisor dies while the result is held, a separate process resumes
  // the sandbox.
  std::shared_ptr<void> ResumeIfWeDie(const Jail& jail);

  // splox-jail, for running its subcommands (jail/subcommands.h).
  int program() const { return program_; }

  // Removes the cgroups of sandboxes that ended with an earlier supervisor, or since.
  kj::Promise<void> Sweep(std::set<std::string> in_use);

  // Call it at exit. A cgroup that still has sandboxes stays.
  void RemoveNodeCgroups();

  // How many sandboxes were launched or adopted, and are not yet cleaned up.
  size_t jails() const { return jails_; }

  const std::string& cgroup_name() const { return cgroup_name_; }
  bool unified_cgroups() const { return cgroup_.unified(); }
  const std::vector<Shortfall>& shortfalls() const { return shortfalls_; }

 private:
  Task<kj::Own<Jail>> Track(kj::Own<Jail> jail, kj::Promise<void> started);
  const std::string& Filter(FilterOptions options);

  EventLoop& loop_;
  IdRanges& ids_;
  std::filesystem::path stage_;
  Fd program_;
  Fd null_;
  std::string cgroup_name_;
  Cgroup cgroup_;
  std::set<std::string> node_cgroups_;
  std::map<FilterOptions, std::string> filters_;
  std::vector<Shortfall> shortfalls_;
  size_t jails_ = 0;
};

}  // namespace splox::jail
