#include "supervisor/transfer/import.h"

#include <algorithm>

#include "base/descriptors.h"
#include "base/quantities.h"
#include "base/wording.h"
#include "images/places.h"
#include "supervisor/sandboxes/spec/imported.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"
#include "supervisor/store/tenant_names.h"
#include "supervisor/transfer/format.h"
#include "supervisor/transfer/staged_artifacts.h"

namespace splox {
namespace {

using Reading = images::UnpackRequest;

class ArchiveImport : public std::enable_shared_from_this<ArchiveImport> {
 public:
  ArchiveImport(const Importer::Parts& parts, std::shared_ptr<SandboxImport> import,
                Unpacker::Ptr reader)
      : parts_(parts),
        import_(std::move(import)),
        reader_(std::move(reader)),
        chats_(parts.loop, parts.store, parts.sandboxes, parts.runs, import_->name),
        checkpoints_(parts.loop, parts.config.checkpoints, parts.store.checkpoints(), parts.disks),
        artifacts_(parts.loop, parts.store, parts.disks.space(), parts.artifacts,
                   TenantOf(import_->name)) {}
  ~ArchiveImport() noexcept = default;

  Task<SandboxPtr> Run() {
    Fd text = MakeMemoryFile("head", "");
    co_await ReadMember(archive::kHead, text, archive::kLargestHead);
    auto parse = [text = std::move(text)] { return archive::ReadHead(ReadFile(PathOf(text))); };
    head_ = co_await parts_.loop.ComputeOnThread<archive::Head>(std::move(parse));
    Spec& spec = head_.spec;
    Adapt(spec);
    co_await FindImage(spec, head_.image);
    RequireGranted(spec);  // A reload may have withdrawn a grant while the image was read.
    Sandbox::Origin origin;
    origin.populate = [self = shared_from_this()](Sandbox& made) {
      return self->Populate(made).Promise();
    };
    origin.record = [self = shared_from_this()](Sandbox& made) { self->Record(made); };
    const SandboxPtr sandbox = co_await parts_.sandboxes.CreateNamed(import_->name, spec, origin);
    if (!head_.checkpoints.empty()) parts_.checkpoints.Trim(sandbox);
    for (const auto& [given, own] : artifacts_.renamed()) {
      Warn(kj::str("the node has an artifact ", given, " already, so the archive's is ", own, ".")
               .cStr());
    }
    for (const auto& [given, own] : chats_.RenamedChats()) {
      Warn(kj::str("the node has a chat ", given, " already, so the archive's is ", own, ".")
               .cStr());
    }
    co_return sandbox;
  }

 private:
  void Adapt(Spec& spec) {
    const std::vector<std::string> taken =
        import_->trust ? std::vector<std::string>() : RemoveUntrustedFields(spec, import_->asked);
    if (!taken.empty()) {
      Warn("left out what would reach this host or beyond it: " + Join(taken) +
           ". To have that, import with those options, or with --trust.");
    }
    ApplyImportOptions(spec, import_->asked);
    RequireGranted(spec);
  }

  void RequireGranted(const Spec& spec) {
    const Client& client = *import_->client;
    if (!client.admin()) CheckAsked(parts_.tenants.GrantsOf(client.tenant), spec);
  }

  Task<void> FindImage(Spec& spec, images::Image like) {
    if (spec.image_id.empty()) {
      spec.image = images::HostImage::kName;
      co_return;
    }
    const Grants& grants = parts_.tenants.GrantsOf(import_->client->tenant);
    std::string name;
    for (const ImageRecord& record : parts_.images.records()) {
      const bool fits = record.image.id() == spec.image_id && grants.HasImage(record.name);
      if (fits && name != spec.image) name = record.name;
    }
    if (!name.empty()) {
      spec.image = name;
      const Reading skip =
          archive::Step(Reading::READ_PART, archive::kImage, parts_.config.image_limit);
      co_await reader_->Ask(skip, std::vector<Fd>());
      co_return;
    }
    if (!import_->client->admin()) {
      Fail("this tenant has no image with the id " + Quoted(spec.image_id) +
           ", and only an admin's import can bring one.");
    }
    const auto job = std::make_shared<ImageJob>(parts_.image_jobs, spec.image,
                                                "the archive of " + import_->name);
    job->Receive(reader_, archive::kImage, like);
    const ImageRecord kept = co_await job->Keep();
    import_->added_image = kept.name;
    spec.image_id = kept.image.id();
  }

  Task<void> Populate(Sandbox& sandbox) {
    co_await Fill(archive::kDisk, sandbox.id(), nullptr);
    const StagedCheckpoints::Fill fill = std::bind_front(&ArchiveImport::Fill, this);
    co_await checkpoints_.Stage(sandbox, head_.checkpoints, fill);
    co_await ReadChats();
    const StagedArtifacts::Read read = std::bind_front(&ArchiveImport::ReadMember, this);
    co_await artifacts_.Stage(head_.artifacts, chats_, read);
    co_await reader_->Ask(archive::Step(Reading::READ_END), std::vector<Fd>());
  }

  void Record(Sandbox& made) {
    chats_.Record(made, checkpoints_);
    checkpoints_.Record();
    artifacts_.Record(made);
    for (const Note& note : head_.notes) parts_.store.memories().Save(made.memory_scope(), note);
  }

  Task<void> Fill(std::string name, std::string disk, std::shared_ptr<const void> held) {
    auto viewed = parts_.scratch_jails.View(ScratchJails::Purpose::kFill,
                                            parts_.images.Get(head_.spec.image_id), disk,
                                            reader_->ids(), std::move(held));
    std::vector<ScratchJail::Ptr> tree(1);
    tree[0] = co_await viewed;
    Reading part = archive::Step(Reading::READ_PART, name, Room());
    part.set_place("/");
    const images::Unpacked done = co_await reader_->AskAbout(part, tree, WhileThereIsRoom());
    for (const std::string& warning : done.warnings()) Warn(ValidText(warning));
    co_await tree[0]->End();
  }

  Task<void> ReadChats() {
    Fd chats = archive::NewSpoolFile(parts_.state_dir);
    co_await ReadMember(archive::kChats, chats, std::min(archive::kLargestChats, Room() / 2));
    // It reads on a thread, so it must outlast a promise that is dropped.
    auto staged = chats_.Stage(std::move(chats)).Promise().attach(shared_from_this());
    auto shared = staged.fork();
    parts_.loop.Detach(shared.addBranch().catch_([](kj::Exception&&) {}));
    co_await shared.addBranch();
  }

  Task<void> ReadMember(std::string name, int file, uint64_t most_bytes) {
    std::vector<Fd> attached;
    attached.push_back(Duplicate(file));
    co_await reader_->Ask(archive::Step(Reading::READ_MEMBER, name, most_bytes),
                          std::move(attached), WhileThereIsRoom());
  }

  uint64_t Room() const {
    const uint64_t free = parts_.disks.space().RoomBytes();
    return free - std::min(free, parts_.config.reserve);
  }

  // Others take of it meanwhile.
  Unpacker::OnReport WhileThereIsRoom() const {
    return [this](const images::UnpackReport&) -> kj::Promise<void> {
      if (Room() == 0) Fail(images::kTooLarge);
      return kj::READY_NOW;
    };
  }

  void Warn(std::string warning) {
    if (told_.insert(warning).second) import_->warnings.push_back(std::move(warning));
  }

  const Importer::Parts& parts_;
  const std::shared_ptr<SandboxImport> import_;
  const Unpacker::Ptr reader_;
  archive::Head head_;
  StagedChats chats_;
  StagedCheckpoints checkpoints_;
  StagedArtifacts artifacts_;
  std::set<std::string> told_;
};

}  // namespace

Task<SandboxPtr> Importer::Import(std::shared_ptr<SandboxImport> import, Fd archive) {
  const Unpacker::Ptr reader =
      co_await parts_.unpackers.Start(import->client->tenant, std::move(archive), Fd());
  const auto job = std::make_shared<ArchiveImport>(parts_, import, reader);
  try {
    co_return co_await job->Run();
  } catch (const kj::Exception& failure) {
    if (failure.getType() == kj::Exception::Type::OVERLOADED) throw;
    const std::string cause = CurrentFailure();
    Fail("cannot import the archive: " +
         (cause != images::kTooLarge ? cause
                                     : "it needs more than the node's store has free beyond its "
                                       "reserve, or has more than 4 GiB of chats."));
  }
}

}  // namespace splox
