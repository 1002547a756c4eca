// Turns argv into a command and its arguments, and writes the help.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.h"

namespace splox::cli {

// The options that every command takes.
std::span<const Option> CommonOptions();

class CommandLine {
 public:
  // `words` is argv without the program. In `commands`, a heading such as "sandbox" comes before
  // the commands that it groups.
  CommandLine(std::span<const Command* const> commands, std::vector<std::string> words);

  // The deepest command or heading that the words name: at least the program's own heading.
  const Command& command() const { return *command_; }

  // Such as "splox-node sandbox create".
  std::string title() const;

  struct Parsed {
    Arguments arguments;
    std::string reply;  // For --help and --version: print this, and run nothing.
  };

  // Throws UsageError.
  Parsed Parse() const;

 private:
  std::string ListCommands() const;

  std::span<const Command* const> commands_;
  std::vector<std::string> words_;  // Without the words that name the command.
  const Command* command_;
};

}  // namespace splox::cli
