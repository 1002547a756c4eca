#include "supervisor/api/servers/artifact_server.h"

#include <utility>

#include "rpc/wire.h"
#include "supervisor/sandboxes/audit_entry.h"

namespace splox {
namespace {

constexpr size_t kArtifactsInATurn = 256;

void WriteArtifact(const ArtifactRecord& record, const Client& client,
                   rpc::ArtifactInfo::Builder info) {
  info.setId(AsText(record.id));
  info.setRun(AsText(record.run));
  info.setSandbox(AsText(client.Shown(record.sandbox_name)));
  info.setName(AsText(record.name));
  info.setBytes(record.bytes);
  info.setCreatedAt(record.created_at);
}

void AuditArtifactUse(Node& node, const Client& client, std::string_view action,
                      const ArtifactRecord& artifact) {
  AuditEntry entry(client.name, action, nullptr);
  entry.About(artifact.sandbox_name).Add("artifact", artifact.id).WriteTo(node.audit);
}

}  // namespace

Task<void> ListArtifacts(Node& node, ClientPtr client, std::string run,
                         rpc::Node::ListArtifactsResults::Builder results) {
  auto find = [run, asker = *client](Store& reader) {
    auto found = reader.Artifacts(run);
    std::erase_if(found, [&](const auto& record) { return !asker.Sees(record.sandbox_name); });
    return found;
  };
  auto records = co_await node.store.Read<std::vector<ArtifactRecord>>(node.loop, std::move(find));
  auto wire = results.initArtifacts(records.size());
  for (size_t i = 0; i < records.size(); ++i) {
    WriteArtifact(std::exchange(records[i], {}), *client, wire[i]);
    if ((i + 1) % kArtifactsInATurn == 0) co_await node.loop.After(0);
  }
}

kj::Promise<void> ReadArtifact(Node& node, const Client& client,
                               rpc::Node::ReadArtifactParams::Reader params,
                               rpc::Node::ReadArtifactResults::Builder results) {
  const ArtifactRecord record = node.artifacts.Find(FromWire(params.getId()), client.tenant);
  if (params.getOffset() == 0) AuditArtifactUse(node, client, "readArtifact", record);
  WriteArtifact(record, client, results.initInfo());
  return node.artifacts.Read(record.id, params.getOffset())
      .then([results](const std::string& bytes) mutable { results.setBytes(AsData(bytes)); });
}

kj::Promise<void> RemoveArtifact(Node& node, const Client& client, const std::string& id) {
  const ArtifactRecord record = node.artifacts.Find(id, client.tenant);
  AuditArtifactUse(node, client, "removeArtifact", record);
  return node.artifacts.Remove(record.id);
}

}  // namespace splox
