// Spells text as names, and as literals in the generated files.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/wording.h"

namespace splox::importer {

using Words = std::vector<std::string>;

bool Has(const Words& words, std::string_view word);
void AddOnce(Words& words, const std::string& word);
std::string Decimal(double number);

// In double quotes, with only the escapes that Python, TOML and YAML share.
std::string Literal(std::string_view text);

// Returns a valid name for an actor, a trigger, a sandbox or a folder, with room for Unique() to
// add a number.
std::string Slug(std::string_view text, const std::string& fallback);

// `name`, or else the first of name-2, name-3 and so on that is not taken.
std::string Unique(const std::string& name, char separator,
                   const std::function<bool(const std::string&)>& taken);

}  // namespace splox::importer
