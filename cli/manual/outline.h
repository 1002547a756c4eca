// The CLI's command table, as the man page and the completions read it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"

namespace splox::cli::manual {

// The program's own heading, then every heading and command in the order of the help.
std::vector<const Command*> Outline();

// Returns the commands and headings directly below a heading. A command has none.
std::vector<const Command*> Members(const Command& heading);
std::string LastWord(const Command& command);

// Named options start with a dash, and include the common options. Positionals are the others.
std::vector<Option> NamedOptions(const Command& command);
std::vector<Option> Positionals(const Command& command);

bool IsPositional(const Option& option);

// Returns what a shell can offer for the option's value: "sandbox", "directory", "file" or "text".
// Returns "flag" if the option takes no value.
std::string ValueKind(const Command& command, const Option& option);

}  // namespace splox::cli::manual
