// Parses YAML, TOML and JSON. Each function takes the text from ReadText() and the file's name, and
// returns a table or throws BadInput.
#pragma once

#include "importer/syntax/value.h"

namespace splox::importer {

Value ValueFromYaml(const std::string& text, const std::string& file);
Value ValueFromToml(const std::string& text, const std::string& file);
Value ValueFromJson(const std::string& text, const std::string& file);

}  // namespace splox::importer
