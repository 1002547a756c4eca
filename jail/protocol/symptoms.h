// The kernel counts neither a full disk nor a process's running out of descriptors, so those limits
// are recognised by what a command leaves behind.
#pragma once

#include <cstddef>
#include <string_view>

#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// How much of the end of a command's error output counts.
inline constexpr size_t kLastWordsBytes = 4096;

void NoteComplaints(std::string_view errors, Symptoms& symptoms);

// Inside the sandbox.
void NoteFullness(Symptoms& symptoms);

// Inside the sandbox, for a command of a session that `request` started.
Aftermath ExamineAftermath(const ToolCall& request, bool failed, std::string_view errors);

}  // namespace splox::jail
