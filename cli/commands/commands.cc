#include "cli/commands/commands.h"

namespace splox::cli {

std::span<const Command* const> AllCommands() {
  // clang-format off
  static constexpr const Command* kAll[] = {
      &kRun, &kChat, &kExec, &kCp, &kTools, &kCall, &kMcp,
      &kArtifact, &kArtifactList, &kArtifactGet, &kArtifactRemove,
      &kRuns, &kRunsList, &kRunsShow, &kRunsFollow, &kRunsSend, &kRunsCancel, &kRunsResume, &kRunsDiff,
      &kRunsRewind, &kRunsApprove, &kRunsDeny,
      &kActor, &kActorUp, &kActorCreate, &kActorList, &kActorShow, &kActorSend, &kActorFeed,
      &kActorWithdraw, &kActorStop, &kActorStart, &kActorRemove,
      &kAgent, &kAgentList, &kAgentShow,
      &kHarness, &kHarnessInit, &kHarnessImport, &kHarnessCheck, &kHarnessEval,
      &kSandbox, &kSandboxCreate, &kSandboxList, &kSandboxInspect, &kSandboxStop, &kSandboxStart,
      &kSandboxPause, &kSandboxResume, &kSandboxUpdate, &kSandboxNetwork, &kSandboxFork,
      &kSandboxCommit, &kSandboxPorts, &kSandboxExport, &kSandboxImport, &kSandboxRemove,
      &kCheckpoint, &kCheckpointCreate, &kCheckpointList, &kCheckpointDiff, &kCheckpointRestore,
      &kCheckpointRemove,
      &kImage, &kImageImport, &kImagePull, &kImageBuild, &kImageList, &kImageInspect, &kImageRemove,
      &kImagePrune,
      &kVolume, &kVolumeCreate, &kVolumeList, &kVolumeRemove,
      &kServe, &kStatus, &kTop, &kUsage, &kDoctor, &kEvents, &kAudit, &kReload, &kDrain, &kShutdown, &kCerts,
      &kBackup, &kRestore,
      &kFleet, &kFleetStatus, &kFleetDrain,
      &kBench,
  };
  // clang-format on
  return kAll;
}

}  // namespace splox::cli
