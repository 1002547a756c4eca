// What sudo does while its command runs.
#pragma once

namespace splox::jail {

// Whether a person is at both standard input and output. The command then gets a terminal of its
// own, because it cannot join the session to which theirs belongs.
bool IsAttended();

// Hands the standard streams to the keeper, and passes on signals and the terminal. Returns the
// command's status, as from waitpid.
int RelayToKeeper(int keeper, bool on_terminal);

}  // namespace splox::jail
