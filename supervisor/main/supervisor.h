// Owns every part of a supervisor and hands each what it uses. It also orders the steps of opening
// and closing them.
#pragma once

#include <filesystem>

#include "supervisor/api/gateway/http_gateway.h"
#include "supervisor/api/node.h"
#include "supervisor/main/reloader.h"
#include "supervisor/tools/packages.h"

namespace splox {

class Supervisor {
 public:
  Supervisor(EventLoop& loop, Config config, std::filesystem::path state_dir);

  // Adopts or sweeps what an earlier supervisor left.
  Task<void> Open();

  // Ends the runs, and the sandboxes that do not outlive a supervisor. Later calls wait for the
  // first.
  kj::Promise<void> Close(bool stop_sandboxes);

  // Resolves once Close has finished.
  kj::Promise<void> WhenClosed() { return closed_.addBranch(); }

  // Each exists only if the config asks for it. Making one fails if its settings cannot be used.
  std::unique_ptr<HttpGateway> MakeHttpGateway();
  std::unique_ptr<Membership> MakeMembership();
  std::unique_ptr<TraceExport> MakeTraceExport();

  Node& node() { return node_; }

 private:
  Runs::Hooks HooksOfRuns();
  rpc::Sandbox::Client ServeToLoop(SandboxPtr sandbox);
  Node MakeNode();
  Task<void> CloseOn(kj::Promise<bool> request);
  size_t CountEndingSandboxes();

  // The members are made in this order. A few are handed a later member, or a function that calls
  // one. They must not use it in their constructors.
  EventLoop& loop_;
  Config config_;  // Only `reloader_` changes it.
  const std::filesystem::path state_dir_;
  const std::filesystem::path programs_ =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();

  // Space comes first, since on a full disk it makes the room that opening the store needs.
  Space space_{state_dir_, disk_files_, config_.reserve};
  Store store_{state_dir_ / "node.db"};
  Shares shares_{store_.database()};
  NodeEvents events_{loop_, store_.database()};
  AuditLog audit_{loop_, store_.database()};
  Artifacts artifacts_{loop_, store_, state_dir_ / "artifacts"};

  jail::IdRanges ids_{config_.first_id, config_.id_ranges};
  jail::Jailer jailer_{
      loop_,
      ids_,
      {programs_ / "splox-jail", state_dir_ / "jails", "splox-node-" + store_.NodeId()}};
  images::Disks disk_files_{state_dir_ / "disks", jailer_.program()};
  jail::GuardProcess guard_{loop_, jailer_, state_dir_ / "disks", config_.reserve};

  Tenants tenants_{config_};
  ToolCatalog catalog_{config_, tenants_, programs_ / "share", state_dir_ / "runtime"};
  network::Egress egress_{
      loop_,
      config_,
      audit_,
      ids_,
      store_.NodeId(),
      {programs_ / "splox-gateway", state_dir_, catalog_.projection().directory()}};
  git::Mirrors mirrors_{loop_, config_, ids_, state_dir_ / "git"};

  ImageStore images_{loop_, store_, state_dir_};
  DiskStore disks_{loop_, disk_files_, space_, guard_, ids_.shared()};
  Volumes volumes_{loop_, store_.database(), disks_};
  ScratchJails scratch_jails_{loop_, jailer_, images_, disks_};
  Unpackers unpackers_{tenants_, images_, scratch_jails_, programs_ / "splox-unpack"};
  const ImageJob::Parts image_jobs_{loop_,      config_, store_.database(), space_, images_,
                                    unpackers_, ids_};

  JailBuilder jails_{loop_, config_, jailer_, ids_, images_, catalog_, state_dir_};
  HarnessDefaults harness_defaults_{tenants_, mirrors_, images_};
  const Sandbox::Parts sandbox_parts_{loop_,    store_,  events_, tenants_, egress_,
                                      mirrors_, images_, disks_,  volumes_, jails_};
  ServiceSandboxes service_sandboxes_{sandbox_parts_, config_};
  Sandboxes sandboxes_{sandbox_parts_, config_, shares_, [this](Sandbox& sandbox) {
                         runs_.EndAllIn(sandbox, "the sandbox stopped");
                       }};

  Checkpoints checkpoints_{loop_, config_, store_, disks_};
  DiskViews disk_views_{loop_, images_, disks_, scratch_jails_, unpackers_};

  Admission admission_{events_};
  Engine engine_{loop_, ids_, programs_ / "splox-loop"};
  Runs runs_{{loop_, config_, store_, space_, events_, tenants_, checkpoints_, engine_},
             HooksOfRuns()};
  Rewinder rewinder_{{store_, events_, disks_, sandboxes_, checkpoints_, runs_}};

  ssh::Relays relays_{loop_, config_, catalog_, service_sandboxes_,
                      [this](Run& run, const std::string& tool, const Json& arguments) {
                        return native_tools_.Call(run, tool, arguments, 0);
                      }};
  NativeTools native_tools_{
      {loop_, store_.database(), space_, artifacts_, shares_, mirrors_, relays_}};
  Packages packages_{loop_, config_, catalog_, service_sandboxes_};
  Dispatcher dispatcher_{{loop_, audit_, catalog_, packages_, native_tools_}};
  McpServers mcp_servers_{sandboxes_, std::bind_front(&Supervisor::ServeToLoop, this)};
  Evals evals_{{loop_, config_, store_, audit_, tenants_, sandboxes_, checkpoints_, runs_}};
  AgentRequests agent_requests_{{loop_, store_, events_, admission_, runs_, dispatcher_}};
  HarnessRequests harness_requests_{
      {loop_, store_, space_, artifacts_, catalog_, engine_, mcp_servers_, evals_}};
  HookRequests hook_requests_{{loop_, store_, space_, audit_, engine_}};
  MemoryRequests memory_requests_{{loop_, store_, space_}};
  SudoRequests sudo_requests_{{catalog_, runs_, dispatcher_}};
  Requests requests_{agent_requests_,  harness_requests_, hook_requests_,
                     memory_requests_, sudo_requests_,    evals_};

  Actors actors_{
      {loop_, config_, store_, space_, events_, audit_, tenants_, sandboxes_, admission_, runs_}};

  Exporter exporter_{{loop_, state_dir_, store_, artifacts_, images_, disks_, scratch_jails_,
                      unpackers_, disk_views_}};
  Importer importer_{{loop_, config_, state_dir_, store_, artifacts_, tenants_, images_, disks_,
                      scratch_jails_, unpackers_, image_jobs_, sandboxes_, checkpoints_, runs_}};
  backup::Backups backups_{{loop_, config_, state_dir_, artifacts_, images_, disks_, sandboxes_}};

  Node node_ = MakeNode();
  Reloader reloader_{config_, node_, packages_, relays_};
  kj::Own<kj::PromiseFulfiller<bool>> close_;
  kj::ForkedPromise<void> closed_ = nullptr;
};

}  // namespace splox
