#include "supervisor/tools/requests/harness_requests.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/names.h"
#include "base/uuid.h"
#include "base/wording.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"
#include "supervisor/runs/harness.h"
#include "supervisor/sandboxes/commands/environment.h"
#include "supervisor/sandboxes/commands/worker_call.h"
#include "supervisor/store/tenant_names.h"
#include "supervisor/tools/listing.h"
#include "supervisor/tools/requests/hook_requests.h"

namespace splox {
namespace {

// Other work gets a turn on the event loop after each batch of this many events.
constexpr uint64_t kTracedEventsAtOnce = 64;

std::optional<RunRecord> FirstRun(Store& store, RunFilter filter) {
  filter.limit = 1;
  auto found = store.Runs(filter);
  if (found.empty()) return std::nullopt;
  return std::move(found[0]);
}

RunRecord TopRun(Store& store, RunRecord run) {
  while (!run.parent.empty()) {
    auto parent = FirstRun(store, {.id = run.parent});
    if (!parent) break;
    run = std::move(*parent);
  }
  return run;
}

// Returns nothing if no run is named and the sandbox has never had one.
std::optional<RunRecord> RunToTrace(Store& store, const Sandbox& sandbox, const std::string& id) {
  if (id.empty()) {
    const auto last = FirstRun(store, {.sandbox_name = sandbox.name()});
    if (!last || last->sandbox_id != sandbox.id()) return std::nullopt;
    return TopRun(store, *last);
  }
  auto run = FirstRun(store, {.id = id, .tenant = sandbox.tenant()});
  if (run && (run->sandbox_id == sandbox.id() || IsEvalChatOf(TopRun(store, *run).chat, sandbox))) {
    return run;
  }
  Fail("there is no run " + Quoted(id) + " of this sandbox or of its evals.");
}

// A server's URL or command may hold a credential, so its id is also its name.
Json UsableServers(ToolCatalog& catalog, Run& run) {
  Json servers = Json::array();
  const Json listed = ParseJson(catalog.TextFor(run.sandbox().tenant()));
  for (const Json& package : listed.at("servers")) {
    servers.push_back({{"mcp_server_id", "system:" + package.at("key").get<std::string>()},
                       {"name", package.at("name")},
                       {"kind", "system"}});
  }
  for (const auto& [id, server] : run.sandbox().grants().config.mcp) {
    servers.push_back({{"mcp_server_id", id},
                       {"name", id},
                       {"kind", "user"},
                       {"transport", server.url.empty() ? "stdio" : "http"}});
  }
  return servers;
}

Task<std::string> ListPackageTools(ToolCatalog& catalog, Run& run, std::string source) {
  std::vector<std::string> sources(1, source);
  const Listing listing = co_await ListTools(catalog, run, std::move(sources));
  if (listing.tools.empty()) Fail(Join(listing.problems));
  std::string tools;
  for (const Tool& tool : listing.tools) {
    tools += (tools.empty() ? "" : ",") +
             ObjectText({{"name", EncodeJsonString(tool.name)},
                         {"description", EncodeJsonString(tool.description)},
                         {"input_schema", tool.schema_text}});
  }
  co_return "[" + tools + "]";
}

// splox-loop has the MCP client. What a server says is redacted, since it may echo a credential.
Task<std::string> ListServerTools(const HarnessRequests::Parts& parts, Request request,
                                  std::string id) {
  Grants& grants = request.run->sandbox().grants();
  auto call = parts.engine.client().mcpToolsRequest();
  call.setId(AsText(id));
  co_await parts.mcp_servers.Write(grants, id, call.initServer());
  try {
    const auto reply = co_await call.send();
    co_return grants.secrets.RedactJson(FromWire(reply.getTools()), JsonPlace::kDeclaration);
  } catch (...) {
    Fail(grants.secrets.Redact(CurrentFailure()));
  }
}

}  // namespace

Task<std::string> TellIdentity(Request request) {
  const Sandbox& sandbox = request.run->sandbox();
  const std::string harness = co_await TellHarnessId(request);
  const Json machine = Json::array({sandbox.id(), WithoutTenant(sandbox.name())});
  co_return ObjectText({{"harness_id", "[" + harness + "]"}, {"machine_id", Dump(machine)}});
}

Task<std::string> HarnessRequests::ListMcpServers(Request request) {
  Run& run = *request.run;
  co_return Dump({{"servers", UsableServers(parts_.catalog, run)},
                  {"has_harness", run.tool_host() != nullptr}});
}

Task<std::string> HarnessRequests::ListMcpTools(Request request) {
  Run& run = *request.run;
  const std::string id = request.As<McpServerReference>().id, uuid = ParseUuid(id).value_or("");
  if (id.starts_with("system:")) return ListPackageTools(parts_.catalog, run, id);
  if (run.sandbox().grants().config.mcp.contains(uuid))
    return ListServerTools(parts_, request, uuid);
  std::vector<std::string> known;
  for (const Json& server : UsableServers(parts_.catalog, run))
    known.push_back(server.at("mcp_server_id"));
  Fail("there is no MCP server " + Quoted(id) + ". This sandbox has: " + Join(known) + ".");
}

Task<std::string> HarnessRequests::ReadHookEvents(Request request) {
  const Sandbox& sandbox = request.run->sandbox();
  if (!sandbox.spec().has_harness()) Fail("this sandbox has no harness.");
  const std::optional<RunRecord> record =
      RunToTrace(parts_.store, sandbox, request.As<RunReference>().run);
  if (!record) co_return R"({"run":null,"program":"","events":[]})";
  const std::string& run = record->id;
  std::string events;
  for (uint64_t from = 0, count = parts_.store.EventCount(run); from < count;) {
    for (const std::string& event : parts_.store.Events(run, from, from + kTracedEventsAtOnce)) {
      const rpc::EventType type = rpc::EventView(event).type();
      if (type != rpc::EventType::kHookCalled && type != rpc::EventType::kHookFallback) continue;
      events.append(events.empty() ? "" : ",").append(event);
    }
    from += kTracedEventsAtOnce;
    co_await parts_.loop.After(0);
  }
  co_return ObjectText({{"run", EncodeJsonString(run)},
                        {"program", EncodeJsonString(record->program)},
                        {"events", "[" + events + "]"}});
}

Task<std::string> TryBeforeHook(Request request) {
  Run& run = *request.run;
  std::string turn = run.turn();
  const auto trial = request.As<HookTrial>();
  const std::string program = Dump(trial.program);
  if (MemberText(turn, "program").empty()) turn = WithMember(std::move(turn), "program", program);
  ReplaceMember(turn, "program", program);
  return AskHarness(run, toolhost::BeforeHookRequest{turn, Dump(trial.call)}.Encode());
}

Task<std::string> HarnessRequests::EvaluateForPackage(Request request) {
  const auto order = request.As<EvalOrder>();
  return parts_.evals.EvaluateInFork(
      request.run->sandbox(),
      {order.name, order.timeout_seconds, order.provider, order.model, order.draft_json,
       request.run->events() != nullptr ? request.run->id() : ""});
}

Task<std::string> HarnessRequests::KeepEvalArtifact(Request request) {
  parts_.space.RequireReserve();
  Sandbox* service = request.service->own_sandbox();
  if (service == nullptr) Fail("the service's sandbox has ended");
  const auto artifact = request.As<ArtifactToKeep>();
  Pipe pipe = MakePipe();
  std::vector<Fd> attached;
  attached.push_back(std::move(pipe.write));
  const Json wanted{{"path", artifact.path}, {"most_bytes", Artifacts::kMostBytesEach}};
  auto sending = CallInWorker(service->jail(), Environment({}, {}, {}), 0, "compute_download",
                              wanted, std::move(attached))
                     .Promise()
                     .eagerlyEvaluate(nullptr);
  const Artifacts::Unnamed file = co_await parts_.artifacts.Collect(std::move(pipe.read));
  const ToolResult sent = co_await sending;
  if (!sent.ok()) Fail(sent.text);
  const ArtifactRecord record{.id = RandomId(6),
                              .run = request.run->id(),
                              .sandbox_name = request.run->sandbox().name(),
                              .name = artifact.name,
                              .bytes = file.bytes,
                              .created_at = NowMilliseconds()};
  parts_.artifacts.Keep(file, record);
  co_return EncodeJsonString(record.id);
}

}  // namespace splox
