// Splits a Dockerfile into its stages and instructions, and refuses those that cannot be built.
#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace splox::cli::dockerfile {

struct Heredoc {
  std::string word;  // As the instruction has it, such as <<-"EOF".
  std::string name;
  std::string body;
  bool expands;  // Its name has no quotes.
};

struct Instruction {
  // The value of --`flag`=, if it is given.
  std::optional<std::string> Flag(const std::string& flag) const;

  // The words, if `text` is a JSON list of strings.
  std::optional<std::vector<std::string>> JsonWords() const;

  size_t line = 0;
  std::string name;  // In upper case.
  std::multimap<std::string, std::string> flags;
  std::string text;  // What follows the flags, with continued lines joined.
  std::vector<Heredoc> heredocs;
};

struct Dockerfile {
  // Throws, with the file's name and the line.
  static Dockerfile Parse(std::string name, std::string_view saved);

  // Returns the current exception's message with the file's name and the line.
  std::runtime_error Blame(size_t line) const;

  std::string name;
  char escape = '\\';
  std::vector<Instruction> arguments;            // The ARG instructions before the first FROM.
  std::vector<std::vector<Instruction>> stages;  // Each starts with its FROM.
};

}  // namespace splox::cli::dockerfile
