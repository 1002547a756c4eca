#include "supervisor/api/servers/image_server.h"

#include "base/names.h"
#include "base/wording.h"
#include "rpc/cancellation.h"
#include "rpc/image_name.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/audited.h"

namespace splox {
namespace {

std::vector<std::string> UsersOf(Node& node, const ImageRecord& record, const Client& client = {}) {
  std::vector<std::string> names;
  for (const auto& sandbox : node.sandboxes.List()) {
    const Spec& spec = sandbox->spec();
    if (spec.image == record.name && spec.image_id == record.image.id() &&
        client.Sees(sandbox->name())) {
      names.push_back(client.Shown(sandbox->name()));
    }
  }
  // A sandbox whose record cannot be read may use any image.
  for (const std::string& name : node.sandboxes.Unread()) {
    if (client.Sees(name)) names.push_back(client.Shown(name));
  }
  return names;
}

void WriteImage(Node& node, const ImageRecord& record, const Client& client,
                rpc::ImageInfo::Builder info) {
  const bool is_own = !client.admin() && rpc::BuilderOfImage(record.name) == client.tenant;
  info.setName(AsText(is_own ? client.Shown(record.name) : record.name));
  info.setId(AsText(record.image.id()));
  info.setReplaced(record.replaced);
  info.setBytes(node.images.BytesOf(record.image));
  info.setLayers(record.image.layers_size());
  info.setCreatedAt(record.created_at);
  if (client.admin() || is_own) info.setSource(AsText(record.source));
  const std::vector<std::string> users = UsersOf(node, record, client);
  auto names = info.initSandboxes(users.size());
  for (size_t i = 0; i < users.size(); ++i) names.set(i, AsText(users[i]));
}

template <typename Wanted>
std::vector<ImageRecord> UnusedImages(Node& node, Wanted wanted) {
  std::vector<ImageRecord> records = node.images.records();
  std::erase_if(records,
                [&](auto& record) { return !wanted(record) || !UsersOf(node, record).empty(); });
  return records;
}

kj::Promise<uint64_t> RemoveImages(Node& node, const std::vector<ImageRecord>& records) {
  node.space.Balance();
  for (const ImageRecord& record : records) {
    node.sandboxes.ForgetImage(record.image.id());
    node.images.Remove(record);
  }
  return node.images.Sweep();
}

class ImageJobServer final : public Audited<rpc::ImageJob> {
 public:
  ImageJobServer(Node& node, ClientPtr client, std::shared_ptr<ImageJob> job)
      : Audited(node, std::move(client), nullptr), job_(std::move(job)) {}
  ~ImageJobServer() { job_->Cancel(); }

 protected:
  kj::Promise<void> wait(WaitContext context) override {
    rpc::AllowCancellation(context);
    return job_->WhenUnpacked();
  }

  kj::Promise<void> keep(KeepContext context) override { return Keep(context); }
  Task<void> Keep(KeepContext context) {
    rpc::AllowCancellation(context);
    const ImageRecord kept = co_await job_->Keep();
    Entry("keepImage").Add("image", kept.name).Add("id", kept.image.id()).WriteTo(node_.audit);
    WriteImage(node_, kept, *client_, context.getResults().initImage());
    auto warnings = context.getResults().initWarnings(job_->warnings().size());
    for (size_t i = 0; const std::string& warning : job_->warnings())
      warnings.set(i++, AsText(warning));
    PruneReplaced(node_, kept.name);
  }

  kj::Promise<void> progress(ProgressContext context) override {
    context.getResults().setStep(AsText(job_->progress().step));
    context.getResults().setBytes(job_->progress().bytes);
    context.getResults().setTotalBytes(job_->progress().total_bytes);
    return kj::READY_NOW;
  }

 private:
  std::shared_ptr<ImageJob> job_;
};

}  // namespace

rpc::ImageJob::Client ServeImageJob(Node& node, ClientPtr client, std::shared_ptr<ImageJob> job) {
  return kj::heap<ImageJobServer>(node, std::move(client), std::move(job));
}

void ListImages(Node& node, const Client& client, rpc::Node::ListImagesResults::Builder results) {
  std::vector<ImageRecord> records{{.name = images::HostImage::kName, .source = "built in"}};
  for (const ImageRecord& record : node.images.records()) {
    if (node.tenants.GrantsOf(client.tenant).HasImage(record.name)) records.push_back(record);
  }
  auto wire = results.initImages(records.size());
  for (size_t i = 0; i < records.size(); ++i) WriteImage(node, records[i], client, wire[i]);
}

void InspectImage(Node& node, const Client& client, const std::string& given,
                  rpc::ImageInfo::Builder info) {
  const Grants& grants = node.tenants.GrantsOf(client.tenant);
  const std::string name = node.images.NameFor(given, grants);
  if (!grants.HasImage(name)) Fail("this tenant has no image " + Quoted(given) + ".");
  ImageRecord found{.name = name, .source = "built in"};
  node.images.IdOf(name);
  for (const ImageRecord& record : node.images.records()) {
    if (record.name == name && !record.replaced) found = record;
  }
  WriteImage(node, found, client, info);
  info.setConfig(AsText(found.image.config()));
}

uint32_t CountKnownLayers(Node& node, capnp::List<capnp::Text>::Reader wire) {
  std::vector<std::string> digests;
  for (const auto digest : wire) digests.push_back(FromWire(digest));
  return ImageJob::CountKnownLayers(node.images, digests);
}

kj::Promise<uint64_t> RemoveImage(Node& node, const std::string& name) {
  ImageStore::CheckName(name);
  const ImageRecord current{.name = name, .image = node.images.Get(node.images.IdOf(name))};
  if (const std::vector<std::string> users = UsersOf(node, current); !users.empty()) {
    Fail("the image " + Quoted(name) +
         " is in use. First remove its sandboxes: " + Abbreviate(Join(users)));
  }
  return RemoveImages(node, UnusedImages(node, [&](auto& record) { return record.name == name; }));
}

void PruneReplaced(Node& node, const std::string& name) {
  const auto is_earlier = [&](auto& record) { return record.replaced && record.name == name; };
  node.loop.Detach(RemoveImages(node, UnusedImages(node, is_earlier)).ignoreResult());
}

kj::Promise<uint64_t> PruneImages(Node& node, bool all,
                                  rpc::Node::PruneImagesResults::Builder results) {
  const auto unused = UnusedImages(node, [all](auto& record) { return all || record.replaced; });
  auto wire = results.initRemoved(unused.size());
  for (size_t i = 0; i < unused.size(); ++i) WriteImage(node, unused[i], {}, wire[i]);
  return RemoveImages(node, unused);
}

}  // namespace splox
