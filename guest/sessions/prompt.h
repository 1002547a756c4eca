// Guesses whether the program in a terminal has handled what was typed, and waits for more. No
// program announces that, so this uses heuristics. The weaker the evidence, the longer the terminal
// must have been silent.
#pragma once

#include <chrono>

#include "guest/init/terminal.h"

namespace splox::jail {

// The silence that is needed even with the strongest evidence.
inline constexpr std::chrono::milliseconds kShortSilence(100);

// `silence` is the time since anything was typed or shown, and `last` the last byte shown. The
// caller is the parent of the terminal's first process.
bool AwaitsInput(const PseudoTerminal& terminal, std::chrono::steady_clock::duration silence,
                 char last);

// Whether the kernel hands the program whole lines. Line editors and full-screen programs take
// single keys instead.
bool TakesLines(const PseudoTerminal& terminal);

}  // namespace splox::jail
