// What a sandbox's archive holds, in this order. docs/guides/rewind-and-fork.md describes each.
#pragma once

#include <cstdint>
#include <string>

#include "base/errors.h"
#include "images/image.pb.h"
#include "supervisor/sandboxes/spec/spec.h"
#include "supervisor/store/checkpoint_store.h"
#include "supervisor/store/memories.h"
#include "supervisor/store/store.h"

namespace splox::archive {

inline constexpr int kVersion =
    3;  // Format 2 lacks the image's config, and 1 also checkpoints and artifacts.
inline constexpr char kHead[] = "splox-sandbox.json";
inline constexpr char kImage[] = "image";
inline constexpr char kDisk[] = "disk";
inline std::string PartOfCheckpoint(const std::string& label) { return "checkpoints/" + label; }
inline constexpr char kChats[] = "chats.jsonl";
inline std::string MemberOfArtifact(const std::string& id) { return "artifacts/" + id; }

inline constexpr uint64_t kLargestHead = 64 << 20;
inline constexpr uint64_t kLargestChats = 4ULL << 30;

struct Head {
  Spec spec;
  images::Image image;  // Without its layers.
  std::vector<Note> notes;
  std::vector<CheckpointRecord> checkpoints;  // Oldest first. Their disks are not in the archive.
  std::vector<ArtifactRecord> artifacts;
};

// Both fail if there are more checkpoints or artifacts than an archive may have.
std::string WriteHead(const Head& head);
Head ReadHead(const std::string& text);

// Like a StepRecord, with the labels of the checkpoints in place of their disks.
struct ListedStep {
  uint64_t step;
  std::string ended_with;
  std::string went_on_from;
};

// The line of kChats that describes a run. The lines of the run's events follow it.
struct ListedRun {
  RunRecord record;  // Its sandbox has no id, and no tenant in its name.
  bool is_own;       // It ran in this sandbox, and is not only part of the same chats.
  uint64_t events;
  std::vector<ListedStep> steps;
};

std::string WriteRun(const ListedRun& run);
ListedRun ReadRun(const std::string& line);

images::UnpackRequest Step(images::UnpackRequest::Step step, const std::string& name = "",
                           uint64_t most_bytes = 0);

// An unnamed file in the state directory.
Fd NewSpoolFile(const std::filesystem::path& state_dir);

}  // namespace splox::archive
