// Detects that a command ran into a limit. The kernel has no counter for a full disk or for a
// process that runs out of descriptors, so these are recognised from the command's error output and
// from the free space that is left.
#pragma once

#include <cstddef>
#include <string_view>

#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// How many bytes at the end of a command's error output are searched.
inline constexpr size_t kErrorTailBytes = 4096;

void ScanErrorOutput(std::string_view errors, Symptoms& symptoms);

// Records whether the disk and /dev/shm are full. Call it inside the sandbox.
void NoteFullness(Symptoms& symptoms);

// Collects the symptoms of a session's command that has ended, and the counters from the `request`
// that started it. Call it inside the sandbox.
LimitEvidence GatherLimitEvidence(const ToolCall& request, bool failed, std::string_view errors);

}  // namespace splox::jail
