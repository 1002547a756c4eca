// Reads the fields of a run's events without throwing.
#pragma once

#include "cli/json_line.h"
#include "rpc/run_event.h"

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

inline rpc::EventType TypeOf(const Json& event) {
  return rpc::EventTypeNamed(Text(At(event, "type")));
}

inline rpc::MessageRole RoleOf(const Json& event) {
  return rpc::MessageRoleNamed(Text(At(event, "role")));
}

}  // namespace splox::cli::event_fields
