#pragma once

#include "images/disks.h"
#include "jail/host/guard_process.h"
#include "jail/host/jailer.h"
#include "jail/host/remains.h"
#include "supervisor/network/child.h"
#include "supervisor/config/config.h"
#include "supervisor/store/shares.h"
#include "supervisor/git/mirrors.h"
#include "supervisor/images/image_store.h"
#include "supervisor/network/proxy_authority.h"
#include "supervisor/network/router.h"
#include "supervisor/tenants/grants.h"
#include "supervisor/store/artifacts.h"
#include "supervisor/store/checkpoint_store.h"
#include "supervisor/store/ledger.h"
#include "supervisor/store/memories.h"
#include "supervisor/store/space.h"
#include "supervisor/store/store.h"
#include "toolhost/projection.h"

namespace splox {

class ScratchJail;

namespace ssh {
class Relay;
}

// What sandboxes and runs are built from: the state directory, and the node's own programs.
struct Site {
  Site(EventLoop& loop, Config config, const std::filesystem::path& state_dir);

  // For an ephemeral sandbox. A named one adds its disk and socket.
  jail::JailRequest PlanJail(const std::string& id, const Spec& spec, const std::string& tenant);

  // Where a named sandbox's pid 1 listens.
  std::filesystem::path InitSocket(const std::string& id) const;

  Grants& GrantsOf(const std::string& tenant);

  // Why that tenant lacks a package's tool, or with an empty name the package. Empty if it has it.
  std::string WhyAbsent(const std::string& tenant, const std::string& package,
                        const std::string& tool);

  // Brings ~/tools up to date with the packages that are known so far.
  void PublishTools();

  // The text of catalog.json for a sandbox without secrets.
  const std::string& CatalogOf(const std::string& tenant);

  EventLoop& loop;
  const Config config;
  const std::filesystem::path state_dir;
  const std::filesystem::path program_dir;
  Space space;
  Store store;
  CheckpointStore checkpoints{store.database()};
  Memories memories{store.database()};
  Shares shares{store.database()};
  Ledger events;
  Ledger audit;
  Artifacts artifacts;
  jail::IdRanges ids;
  jail::Jailer jailer;
  jail::Remains remains{loop};
  splox::images::Disks disks;
  jail::GuardProcess guard{loop, jailer, state_dir / "disks", config.reserve};
  ImageStore images;
  toolhost::Projection projection;
  std::map<std::string, std::string> broken_packages;  // With the reason.
  git::Mirrors mirrors;
  Child gateway;
  network::Router router;
  network::ProxyAuthority proxy_authority;

  // By the id of the sandbox that each serves, and that of its [ssh.ID].
  std::map<std::pair<std::string, std::string>, std::shared_ptr<ssh::Relay>> ssh_relays;

  // Those of exports, imports, diffs and images, which a shutdown ends.
  std::vector<std::weak_ptr<ScratchJail>> scratch_jails;

 private:
  std::map<std::string, Grants> grants_;
  std::map<std::string, std::string> catalogs_;
};

}  // namespace splox
