#include "supervisor/transfer/export.h"

#include <fcntl.h>

#include <algorithm>

#include "base/descriptors.h"
#include "supervisor/checkpoints/steps.h"
#include "supervisor/images/unpacker.h"
#include "supervisor/transfer/format.h"

namespace splox {
namespace {

constexpr uint64_t kEventsExportedAtOnce = 16;

// The runs of its chats and those that they follow, each after the one that it follows.
std::vector<archive::ListedRun> RunsOf(Store& store, const std::string& sandbox_id) {
  std::vector<archive::ListedRun> runs;
  for (const std::string& id : store.RunsOfChatsIn(sandbox_id)) {
    const RunRecord record = store.Runs({.id = id}).at(0);
    runs.push_back({record, record.sandbox_id == sandbox_id, store.EventCount(id)});
  }
  return runs;
}

void AddSteps(const Exporter::Parts& parts, const std::vector<CheckpointRecord>& checkpoints,
              std::vector<archive::ListedRun>& runs) {
  std::map<std::string, std::string> labels;
  for (const CheckpointRecord& record : checkpoints) labels[record.disk] = record.label;
  for (archive::ListedRun& run : runs) {
    if (!run.is_own || checkpoints.empty()) continue;
    const std::vector<StepRecord> steps = parts.store.checkpoints().Steps(run.record.id);
    for (uint64_t step = 0; step < steps.size(); ++step) {
      const archive::ListedStep listed{step, labels[steps[step].ended_with],
                                       labels[steps[step].went_on_from]};
      if (!listed.ended_with.empty() || !listed.went_on_from.empty()) run.steps.push_back(listed);
    }
  }
}

// The listed checkpoints and artifacts may be removed while the reader takes its time.
std::vector<std::shared_ptr<void>> PinListed(const Exporter::Parts& parts,
                                             const archive::Head& head) {
  const auto disks = std::make_shared<std::set<std::string>>();
  const auto files = std::make_shared<std::set<std::string>>();
  for (const CheckpointRecord& record : head.checkpoints) disks->insert(record.disk);
  for (const ArtifactRecord& record : head.artifacts) files->insert(record.id);
  return {parts.disks.files().pins().Pin(parts.loop, disks),
          parts.artifacts.pins().Pin(parts.loop, files)};
}

Task<Fd> SpoolChats(const Exporter::Parts& parts, std::vector<archive::ListedRun> runs) {
  Fd file = archive::NewSpoolFile(parts.state_dir);
  uint64_t bytes = 0;
  const auto write = [&](std::string line) {
    std::ranges::replace(line, '\n', ' ');
    if ((bytes += line.size() + 1) > archive::kLargestChats) Fail("its chats exceed 4 GiB");
    if (!WriteAll(file, line + "\n")) FailWithErrno("write in", parts.state_dir.native());
  };
  for (const archive::ListedRun& run : runs) {
    write(archive::WriteRun(run));
    for (uint64_t at = 0; at < run.events; at += kEventsExportedAtOnce) {
      const uint64_t until = std::min(at + kEventsExportedAtOnce, run.events);
      std::vector<std::string> events = parts.store.Events(run.record.id, at, until);
      if (events.size() != until - at) Fail(run.record.id + " has just expired. Try again.");
      for (std::string& event : events) write(std::move(event));
      co_await parts.loop.After(0);
    }
  }
  co_return std::move(file);
}

Task<void> PackMember(Unpacker& packer, std::string name, Fd file) {
  std::vector<Fd> attached;
  attached.push_back(std::move(file));
  co_await packer.Ask(archive::Step(images::UnpackRequest::PACK_MEMBER, name), std::move(attached));
}

Task<void> PackImage(const Exporter::Parts& parts, Unpacker& packer, bool on_host,
                     ScratchJail::Ptr image) {
  std::vector<ScratchJail::Ptr> trees;
  if (on_host) {
    auto viewed = parts.scratch_jails.View(ScratchJails::Purpose::kCompare, parts.images.Get(""),
                                           "", packer.ids());
    trees.push_back(co_await viewed);
  }
  trees.push_back(image);
  co_await packer.AskAbout(archive::Step(images::UnpackRequest::PACK_PART, archive::kImage), trees);
}

// Packs the checkpoints newest first, each as its difference from the one packed before it. `trees`
// ends with the sandbox's disk.
Task<void> PackCheckpoints(const Exporter::Parts& parts, SandboxPtr sandbox, Unpacker& packer,
                           const std::vector<CheckpointRecord>& records,
                           std::vector<ScratchJail::Ptr> trees) {
  for (auto record = records.rbegin(); record != records.rend(); ++record) {
    trees[0] = std::move(trees[1]);
    std::string failure;
    try {
      auto copied = parts.views.ViewCopy(sandbox, record->disk, packer.ids());
      trees[1] = co_await copied;
      const images::UnpackRequest part =
          archive::Step(images::UnpackRequest::PACK_PART, archive::PartOfCheckpoint(record->label));
      co_await packer.AskAbout(part, trees);
    } catch (...) {
      failure = CurrentFailure();
    }
    if (failure.empty()) continue;
    Fail("cannot export the checkpoint " + record->label +
         ", which --no-checkpoints would leave out: " + failure);
  }
}

}  // namespace

Task<void> Exporter::Export(SandboxPtr sandbox, bool with_checkpoints, Fd pipe) {
  sandbox->disk().Require();
  const Unpacker::Ptr packer =
      co_await parts_.unpackers.Start(sandbox->tenant(), Fd(), std::move(pipe));
  co_await AwaitSteps(*sandbox);
  archive::Head head{sandbox->spec(), parts_.images.Get(sandbox->spec().image_id),
                     parts_.store.memories().Notes(sandbox->id())};
  if (with_checkpoints) head.checkpoints = parts_.store.checkpoints().Of(sandbox->id());
  head.artifacts =
      parts_.artifacts.Of(sandbox->id(), sandbox->name(), sandbox->identity().created_at);
  const std::vector<std::shared_ptr<void>> pins = PinListed(parts_, head);
  // The runs are listed before the disk is copied, so the files are no older than the chats.
  auto list = [id = sandbox->id()](Store& reader) { return RunsOf(reader, id); };
  auto runs =
      co_await parts_.store.Read<std::vector<archive::ListedRun>>(parts_.loop, std::move(list));
  AddSteps(parts_, head.checkpoints, runs);
  auto copied = parts_.views.ViewCopy(sandbox, "", packer->ids());
  auto blank =
      parts_.scratch_jails.View(ScratchJails::Purpose::kCompare, head.image, "", packer->ids());
  std::vector<ScratchJail::Ptr> trees(2);
  trees[0] = co_await blank;
  trees[1] = co_await copied;
  Fd chats = co_await SpoolChats(parts_, runs);

  auto write_head = [&artifacts = parts_.artifacts, head] {
    for (const ArtifactRecord& record : head.artifacts) artifacts.RequireFile(record.id);
    return MakeMemoryFile("head", archive::WriteHead(head));
  };
  Fd head_file = co_await parts_.loop.ComputeOnThread<Fd>(std::move(write_head));
  co_await PackMember(*packer, archive::kHead, std::move(head_file));
  if (!head.spec.image_id.empty())
    co_await PackImage(parts_, *packer, head.image.on_host(), trees[0]);
  co_await packer->AskAbout(archive::Step(images::UnpackRequest::PACK_PART, archive::kDisk), trees);
  co_await PackCheckpoints(parts_, sandbox, *packer, head.checkpoints, std::move(trees));
  co_await PackMember(*packer, archive::kChats, std::move(chats));
  for (const ArtifactRecord& record : head.artifacts) {
    Fd file = Open(parts_.artifacts.directory() / record.id, O_RDONLY);
    co_await PackMember(*packer, archive::MemberOfArtifact(record.id), std::move(file));
  }
  co_await packer->Ask(archive::Step(images::UnpackRequest::PACK_END), std::vector<Fd>());
}

}  // namespace splox
