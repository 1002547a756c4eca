// Compares file names as a reader sees them, and spells out what a reader cannot see.
//
// In a *spelled* name, <U+202F> stands for that character, and <0xE9> for that byte.
#pragma once

#include <string>
#include <string_view>

namespace splox::jail {

// Two names look alike if this is equal for both. It ignores invisible characters, Unicode's
// normalisation, the kind of a space, quote or dash, and the value of bytes that are not UTF-8.
std::u32string AppearanceOf(std::string_view name);

// Spells out each byte that is not UTF-8, which JSON could not carry.
std::string SpellBytes(std::string_view path);

// Spells out all that could set the name apart from one that looks alike. At least one character is
// spelled out, so the result always names its file exactly.
std::string SpellName(std::string_view name);

// Turns a spelled name back into its bytes. Any other name stays as it is.
std::string Unspell(std::string_view name);

}  // namespace splox::jail
