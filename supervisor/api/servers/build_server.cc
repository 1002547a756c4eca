#include "supervisor/api/servers/build_server.h"

#include <climits>

#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/asked_spec.h"
#include "supervisor/api/servers/audited.h"
#include "supervisor/api/servers/byte_streams.h"
#include "supervisor/api/servers/image_server.h"
#include "supervisor/api/servers/sandbox_server.h"
#include "supervisor/sandboxes/image_build.h"
#include "supervisor/sandboxes/spec/members.h"

namespace splox {
namespace {

class BuildStepServer final : public Audited<rpc::BuildStep> {
 public:
  using Keeper = std::function<Task<std::string>(std::string key)>;

  BuildStepServer(Node& node, ClientPtr client, Keeper keeper)
      : Audited(node, std::move(client), nullptr), keeper_(std::move(keeper)) {}

 protected:
  kj::Promise<void> keep(KeepContext context) override { return Keep(context); }
  Task<void> Keep(KeepContext context) {
    rpc::AllowCancellation(context);
    const Keeper keeper = std::exchange(keeper_, nullptr);
    if (!keeper) Fail("a step can be kept only once");
    const std::string tree = co_await keeper(FromWire(context.getParams().getKey()));
    context.getResults().setTree(AsText(tree));
  }

 private:
  Keeper keeper_;
};

class ImageBuildServer final : public Audited<rpc::ImageBuild> {
 public:
  ImageBuildServer(Node& node, ClientPtr client, rpc::Node::BuildImageParams::Reader params)
      : Audited(node, std::move(client), nullptr) {
    const Spec spec = ReadAsked(node_, client_, "", params.getSpec());
    const ImageBuild::Parts parts{node_.image_jobs, node_.sandboxes, node_.volumes,
                                  node_.tenants.GrantsOf(client_->tenant)};
    build_ = std::make_shared<ImageBuild>(parts, FromWire(params.getName()), spec);
    Entry("buildImage")
        .Add("image", FromWire(params.getName()))
        .Add("access", DescribeAccess(spec))
        .WriteTo(node_.audit);
  }

 protected:
  kj::Promise<void> begin(BeginContext context) override {
    const auto [tree, config] = build_->Begin(FromWire(context.getParams().getImage()));
    context.getResults().setTree(AsText(tree));
    context.getResults().setConfig(AsText(config));
    return kj::READY_NOW;
  }

  kj::Promise<void> find(FindContext context) override {
    const auto params = context.getParams();
    context.getResults().setTree(
        AsText(build_->Find(FromWire(params.getTree()), FromWire(params.getKey()))));
    return kj::READY_NOW;
  }

  kj::Promise<void> open(OpenContext context) override { return Open(context); }
  Task<void> Open(OpenContext context) {
    rpc::AllowCancellation(context);
    const std::string tree = FromWire(context.getParams().getTree());
    const SandboxPtr sandbox =
        co_await build_->Open(tree, ReadMounts(context.getParams().getCaches()));
    const auto keep = [build = build_, sandbox, tree](std::string key) {
      return build->KeepSandbox(sandbox, tree, std::move(key));
    };
    context.getResults().setStep(kj::heap<BuildStepServer>(node_, client_, keep));
    context.getResults().setSandbox(ServeSandbox(node_, client_, sandbox));
  }

  kj::Promise<void> upload(UploadContext context) override {
    Pipe archive = MakePipe();
    context.getResults().setArchive(ServeInput(node_.loop, std::move(archive.write)));
    const auto keep = [build = build_, job = build_->Upload(std::move(archive.read))](
                          const std::string&) { return build->Keep(job, "", ""); };
    context.getResults().setStep(kj::heap<BuildStepServer>(node_, client_, keep));
    return kj::READY_NOW;
  }

  kj::Promise<void> place(PlaceContext context) override { return Place(context); }
  Task<void> Place(PlaceContext context) {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    const auto wire = params.getPlacement();
    if (wire.totalSize().wordCount * sizeof(capnp::word) > kLargestSpec)
      Fail("a placement is at most 2 MiB");
    images::Placement placement;
    for (const auto source : wire.getSources()) placement.add_sources(FromWire(source));
    placement.set_destination(FromWire(wire.getDestination()));
    placement.set_owner(FromWire(wire.getOwner()));
    placement.set_mode(wire.getMode());
    placement.set_extracts(wire.getExtracts());
    const std::string parent = FromWire(params.getTree());
    const auto job = build_->Place(parent, FromWire(wire.getFrom()), placement);
    const std::string tree = co_await build_->Keep(job, parent, FromWire(params.getKey()));
    context.getResults().setTree(AsText(tree));
  }

  kj::Promise<void> finish(FinishContext context) override {
    const auto params = context.getParams();
    const std::string source = ValidText(FromWire(params.getSource()).substr(0, PATH_MAX));
    context.getResults().setJob(ServeImageJob(
        node_, client_,
        build_->Finish(FromWire(params.getTree()), FromWire(params.getConfig()), source)));
    return kj::READY_NOW;
  }

 private:
  std::shared_ptr<ImageBuild> build_;
};

}  // namespace

rpc::ImageBuild::Client ServeImageBuild(Node& node, ClientPtr client,
                                        rpc::Node::BuildImageParams::Reader params) {
  return kj::heap<ImageBuildServer>(node, std::move(client), params);
}

}  // namespace splox
