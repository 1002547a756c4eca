// Relays signals and the terminal between sudo and its command, which the keeper (keeper.h) runs.
#pragma once

namespace splox::jail {

// Whether standard input and output are both sudo's controlling terminal, with sudo in the
// foreground. The command then gets a terminal of its own, because it cannot join the session that
// the caller's terminal belongs to.
bool IsInteractive();

// Hands the standard streams to the keeper, and passes on signals and the terminal. Returns the
// command's status, as from waitpid.
int RelayToKeeper(int keeper, bool on_terminal);

}  // namespace splox::jail
