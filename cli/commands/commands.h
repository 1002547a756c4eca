// Declares every command of the CLI. They are defined in this folder and its siblings, such as
// ../actors and ../checkpoints. Add a new command to the list in commands.cc too.
#pragma once

#include <span>

#include "cli/command.h"

namespace splox::cli {

extern const Command kServe, kStatus, kDoctor, kReload, kDrain, kShutdown, kCerts;
extern const Command kEvents, kAudit, kBackup, kRestore;
extern const Command kSandbox, kSandboxCreate, kSandboxList, kSandboxInspect, kSandboxStop,
    kSandboxStart, kSandboxPause, kSandboxResume, kSandboxUpdate, kSandboxNetwork, kSandboxCommit,
    kSandboxRemove;
extern const Command kSandboxFork, kSandboxExport, kSandboxImport, kSandboxPorts;
extern const Command kMcp, kTop, kUsage;
extern const Command kCheckpoint, kCheckpointCreate, kCheckpointList, kCheckpointDiff,
    kCheckpointRestore, kCheckpointRemove;
extern const Command kImage, kImageImport, kImagePull, kImageBuild, kImageList, kImageRemove,
    kImagePrune, kImageInspect;
extern const Command kVolume, kVolumeCreate, kVolumeList, kVolumeRemove;
extern const Command kExec, kCp;
extern const Command kArtifact, kArtifactList, kArtifactGet, kArtifactRemove;
extern const Command kTools, kCall;
extern const Command kRun, kChat;
extern const Command kRuns, kRunsList, kRunsShow, kRunsFollow, kRunsSend, kRunsCancel, kRunsResume,
    kRunsDiff, kRunsRewind, kRunsApprove, kRunsDeny;
extern const Command kHarness, kHarnessInit, kHarnessCheck, kHarnessEval, kHarnessImport;
extern const Command kAgent, kAgentList, kAgentShow;
extern const Command kActor, kActorUp, kActorCreate, kActorList, kActorShow, kActorSend, kActorFeed,
    kActorWithdraw, kActorStop, kActorStart, kActorRemove;
extern const Command kFleet, kFleetStatus, kFleetDrain;
extern const Command kBench;

// In the order of the help.
std::span<const Command* const> AllCommands();

}  // namespace splox::cli
