// Splits the arguments of a Dockerfile's instructions into words, and replaces their variables.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace splox::cli::dockerfile {

using Variables = std::map<std::string, std::string>;

// Splits at the blanks outside quotes and ${}, and leaves each word as it is written.
std::vector<std::string> RawWords(std::string_view text, char escape);

struct Expander {
  // Removes quotes and escapes, and replaces $NAME, ${NAME}, and ${NAME} with one of :- - :+ + :? ?
  // # ## % and %%. Throws for anything else in braces.
  std::string Word(std::string_view text) const;

  // Does the same and splits the result, also within the values of variables outside quotes.
  std::vector<std::string> Words(std::string_view text) const;

  // For a heredoc, in which quotes are plain text.
  std::string Text(std::string_view text) const;

  Variables variables;
  char escape = '\\';
};

}  // namespace splox::cli::dockerfile
