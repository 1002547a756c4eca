// Builds Python expressions, laid out as a formatter would. Text from the imported project enters
// only through Str(), which quotes it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "importer/words.h"

namespace splox::importer {

struct Python {
  std::string open;  // The opening bracket, or the whole expression if it has no brackets.
  std::vector<Python> items;
  std::string close;

  bool operator==(const Python&) const = default;
};

using Keywords = std::vector<std::pair<std::string, Python>>;

Python Code(std::string code);
Python Str(std::string_view text);
Python Num(double number);
Python List(std::vector<Python> items);
Python StrList(const Words& words);
Python Dict(const Keywords& entries);
Python Call(const std::string& function, std::vector<Python> arguments,
            const Keywords& keywords = {});

// Does nothing for empty text.
void AddText(Keywords& keywords, const std::string& name, std::string_view text);

// `lead`, the expression and a line end.
std::string Statement(const std::string& lead, const Python& expression);

}  // namespace splox::importer
