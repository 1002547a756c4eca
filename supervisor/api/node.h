// What the RPC serves: the parts that the objects in api/ call, and what they tell clients about
// the node. It owns none of them. Only api/ and main/ may use it; every other part is handed what
// it needs.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "supervisor/actors/actors.h"
#include "supervisor/config/reload.h"
#include "supervisor/fleet/membership.h"
#include "supervisor/runs/rewind.h"
#include "supervisor/runs/trace_export.h"
#include "supervisor/store/shares.h"
#include "supervisor/tools/requests/requests.h"
#include "supervisor/transfer/backup/backup.h"
#include "supervisor/transfer/export.h"
#include "supervisor/transfer/import.h"

namespace splox {

struct Node {
  EventLoop& loop;
  const Config& config;
  const std::filesystem::path& state_dir;

  Store& store;
  Space& space;
  Artifacts& artifacts;
  Shares& shares;
  NodeEvents& events;
  AuditLog& audit;

  Tenants& tenants;
  ToolCatalog& catalog;
  const network::Router& router;
  ImageStore& images;
  Volumes& volumes;
  const ImageJob::Parts& image_jobs;

  const jail::Jailer& jailer;
  HarnessDefaults& harness_defaults;
  Sandboxes& sandboxes;
  Checkpoints& checkpoints;
  DiskViews& disk_views;

  Admission& admission;
  Runs& runs;
  Rewinder& rewinder;
  const NativeTools& native_tools;
  Dispatcher& dispatcher;
  McpServers& mcp_servers;
  Evals& evals;
  const Requests& requests;
  Actors& actors;

  Exporter& exporter;
  Importer& importer;
  backup::Backups& backups;

  // Ends the runs, and the sandboxes that do not outlive a supervisor. Later calls wait for the
  // first.
  std::function<kj::Promise<void>(bool stop_sandboxes)> close;

  // Reads the config again and applies it, for the client of that name. A failure changes nothing.
  std::function<kj::Promise<ConfigChanges>(std::string client)> reload;

  // Counts the sandboxes that are gone for their users, and not yet cleaned up.
  std::function<size_t()> ending_sandboxes;

  const int64_t started_at;
  const ClientPtr agent;             // The client as which splox-loop makes its calls.
  TraceExport* traces = nullptr;     // Null without [traces].
  Membership* membership = nullptr;  // Null without a fleet.
  std::string rpc_address;           // Empty unless the node listens for TLS.
  std::string gateway_url;           // Empty unless it listens for HTTP.
};

}  // namespace splox
