#include "supervisor/api/servers/run_info.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/wording.h"
#include "rpc/wire.h"

namespace splox {

void WriteRunInfo(const RunRecord& record, Run* live, const Client& client,
                  rpc::RunInfo::Builder info) {
  info.setId(AsText(record.id));
  info.setStatus(AsText(record.status));
  info.setSandbox(AsText(client.Shown(record.sandbox_name)));
  info.setChat(AsText(record.chat));
  info.setParent(AsText(record.parent));
  info.setAgent(AsText(record.agent));
  info.setStartedAt(record.started_at);
  info.setFinishedAt(record.finished_at);
  record.spending.own.WriteTo(info.initUsage());
  record.spending.total.WriteTo(info.initTotalUsage());
  if (!record.request.empty()) {
    Deserialize<rpc::RunRequest>(record.request, [&](rpc::RunRequest::Reader request) {
      info.setMessage(AsText(ValidText(Abbreviate(FromWire(request.getMessage())))));
    });
  }
  if (live == nullptr || live->approvals().empty()) return;
  info.setStatus("waiting");
  auto approvals = info.initApprovals(live->approvals().size());
  for (size_t i = 0; const Approval* approval : live->approvals())
    WriteApproval(*approval, approvals[i++]);
}

void WriteRunInfo(Node& node, Run& run, const Client& client, rpc::RunInfo::Builder info) {
  if (run.events() != nullptr) return WriteRunInfo(node.runs.Record(run.id()), &run, client, info);
  WriteRunInfo({.id = run.id(),
                .sandbox_name = run.sandbox().name(),
                .status = run.ended() ? "cancelled" : "running"},
               &run, client, info);
}

void AddActiveRuns(Node& node, RunFilter filter, std::vector<RunRecord>& records) {
  if (std::ssize(records) < filter.limit) return;
  std::unordered_set<std::string_view> listed;
  for (const RunRecord& record : records) listed.insert(record.id);
  std::vector<RunRecord> older;
  filter.limit = 1;
  for (const auto& run : node.runs.List()) {
    if (run->events() == nullptr || run->ended() || listed.contains(run->id())) continue;
    if (run->parent() != nullptr && run->approvals().empty()) continue;
    filter.id = run->id();
    std::ranges::move(node.store.Runs(filter), std::back_inserter(older));
  }
  std::ranges::sort(older, std::greater(), &RunRecord::started_at);
  std::ranges::move(older, std::back_inserter(records));
}

void WriteApproval(const Approval& approval, rpc::Approval::Builder wire) {
  wire.setId(AsText(approval.id));
  wire.setTool(AsText(approval.tool));
  wire.setArguments(AsText(approval.arguments));
  wire.setReason(AsText(approval.reason));
}

Task<void> ListRuns(Node& node, ClientPtr client, rpc::Node::ListRunsParams::Reader params,
                    rpc::Node::ListRunsResults::Builder results) {
  constexpr uint32_t kMostListedRuns = 10'000;
  constexpr size_t kListedInATurn = 256, kListedBytesInATurn = 1 << 20;
  RunFilter filter{.sandbox_name = client->Qualified(FromWire(params.getSandbox())),
                   .chat = FromWire(params.getChat()),
                   .limit = std::min(params.getLimit(), kMostListedRuns)};
  if (!client->admin()) filter.tenant = client->tenant;
  auto find = [filter](Store& reader) { return reader.Runs(filter); };
  auto records = co_await node.store.Read<std::vector<RunRecord>>(node.loop, std::move(find));
  if (params.getWithActive()) AddActiveRuns(node, filter, records);
  auto standing = node.runs.List();
  std::erase_if(standing, [&](const auto& run) {
    const bool matches = filter.chat.empty() && (filter.sandbox_name.empty() ||
                                                 filter.sandbox_name == run->sandbox().name());
    return !matches || !client->Sees(run->sandbox().name()) || run->events() != nullptr ||
           run->approvals().empty();
  });
  auto wire = results.initRuns(standing.size() + records.size());
  size_t next = 0;
  for (const auto& run : standing) WriteRunInfo(node, *run, *client, wire[next++]);
  size_t bytes = 0;
  for (RunRecord& record : records) {
    const auto live = record.status == "running" ? node.runs.Find(record.id) : nullptr;
    WriteRunInfo(record, live.get(), *client, wire[next++]);
    bytes += std::exchange(record, {}).request.size();
    if (next % kListedInATurn != 0 && bytes < kListedBytesInATurn) continue;
    bytes = 0;
    co_await node.loop.After(0);
  }
}

}  // namespace splox
