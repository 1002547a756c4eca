// Bytes on their way to becoming text.
#pragma once

#include <string>
#include <string_view>

namespace splox::jail {

// Without the part of a UTF-8 character that a cut has left at that end.
std::string_view WithoutCutEnd(std::string_view text);
std::string_view WithoutCutStart(std::string_view text);

// With U+FFFD for each NUL.
std::string WithoutNuls(std::string_view bytes);

}  // namespace splox::jail
