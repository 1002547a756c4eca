// Tells whether the program in a terminal has dealt with what was typed, and waits for more. No
// program announces that, so this goes by signs, and a weaker sign needs a longer silence.
#pragma once

#include <chrono>

#include "guest/init/terminal.h"

namespace splox::jail {

// The silence that the strongest signs need.
inline constexpr std::chrono::milliseconds kShortSilence(100);

// `silence` is the time since anything was typed or shown, and `last` the last byte shown. The
// caller is the parent of the terminal's first process.
bool AwaitsInput(const PseudoTerminal& terminal, std::chrono::steady_clock::duration silence,
                 char last);

// Whether the kernel hands the program whole lines. Line editors and full-screen programs take
// single keys instead.
bool TakesLines(const PseudoTerminal& terminal);

}  // namespace splox::jail
