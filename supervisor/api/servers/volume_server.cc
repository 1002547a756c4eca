#include "supervisor/api/servers/volume_server.h"

#include "base/wording.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/asked_spec.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

std::vector<std::string> UsersOfVolume(Node& node, const Client& client, const std::string& name) {
  std::vector<std::string> users = node.sandboxes.UsersOfVolume(name);
  for (std::string& user : users) user = client.Shown(user);
  return users;
}

void WriteVolume(Node& node, const Client& client, const VolumeRecord& record,
                 rpc::VolumeInfo::Builder info) {
  info.setName(AsText(client.Shown(record.name)));
  info.setBytes(record.bytes);
  info.setCreatedAt(record.created_at);
  const std::vector<std::string> users = UsersOfVolume(node, client, record.name);
  auto names = info.initSandboxes(users.size());
  for (size_t i = 0; i < users.size(); ++i) names.set(i, AsText(users[i]));
}

}  // namespace

kj::Promise<void> CreateVolume(Node& node, ClientPtr client, const std::string& name,
                               uint64_t bytes, rpc::VolumeInfo::Builder info) {
  RequireKnownTenant(node, "volume", name);
  const Grants& grants = node.tenants.GrantsOf(TenantOf(name));
  if (!client->admin()) CheckAsked(grants, Spec{.disk_bytes = bytes});
  if (bytes == 0) bytes = grants.config.disk;
  node.sandboxes.RequireRoomFor(grants.tenant, {.disk = bytes});
  return node.volumes.Create(name, bytes).then([&node, client, info](const VolumeRecord& record) {
    WriteVolume(node, *client, record, info);
  });
}

kj::Promise<void> RemoveVolume(Node& node, const Client& client, const std::string& name) {
  if (const std::vector<std::string> users = UsersOfVolume(node, client, name); !users.empty()) {
    Fail("the volume " + Quoted(name) + " is in use by " + Abbreviate(Join(users)) +
         ". Remove those sandboxes, or take it from them with `splox-node sandbox update "
         "--unmount`.");
  }
  return node.volumes.Remove(name);
}

void ListVolumes(Node& node, const Client& client, rpc::Node::ListVolumesResults::Builder results) {
  std::vector<VolumeRecord> records;
  for (const auto& [name, record] : node.volumes.by_name()) {
    if (record.whole && client.Sees(name)) records.push_back(record);
  }
  auto wire = results.initVolumes(records.size());
  for (size_t i = 0; i < records.size(); ++i) WriteVolume(node, client, records[i], wire[i]);
}

}  // namespace splox
