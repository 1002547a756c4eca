#pragma once

#include "cli/json_line.h"

namespace splox::cli::event_fields {

// Events carry what models and tools made, so a key may be absent or of any type.
inline const Json& At(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

inline std::string Text(const Json& value) {
  if (value.is_null()) return "";
  return value.is_string() ? value.get<std::string>() : DumpJson(value);
}

inline double Number(const Json& value) { return value.is_number() ? value.get<double>() : 0; }

}  // namespace splox::cli::event_fields
