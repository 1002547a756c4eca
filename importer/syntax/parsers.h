// Each takes what ReadText() gave and the file's name, and returns a table or throws BadInput.
#pragma once

#include "importer/syntax/value.h"

namespace splox::importer {

Value ParseYaml(const std::string& text, const std::string& file);
Value ParseToml(const std::string& text, const std::string& file);
Value ParseJson(const std::string& text, const std::string& file);

}  // namespace splox::importer
