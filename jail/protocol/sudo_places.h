// Where every sandbox finds the node's sudo.
#pragma once

namespace splox::jail {

// This directory comes first in PATH, since an image's own sudo is a set-uid program and cannot
// work.
inline constexpr char kSudoDirectory[] = "/run/splox/bin";
inline constexpr char kSudoProgram[] = "/run/splox/bin/sudo";

}  // namespace splox::jail
