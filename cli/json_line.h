// Builds the JSON that commands print. This header is slow to compile, so include it only where
// JSON is built or read.
#pragma once

#include <span>
#include <string>

#include "base/exact_json.h"
#include "cli/terminal.h"

namespace splox::cli {

using exact::DumpJson;
using exact::Json;

inline Json OrNull(std::string_view text) { return text.empty() ? Json() : Json(text); }

template <typename List>
Json JsonTexts(List texts) {
  Json list = Json::array();
  for (const auto text : texts) list.push_back(std::string(text));
  return list;
}

// `names` is in the order of the schema's enum, to which a newer node may have added.
template <typename Enum>
const char* NameOf(Enum value, std::span<const char* const> names) {
  return static_cast<size_t>(value) < names.size() ? names[static_cast<size_t>(value)] : "unknown";
}

inline std::string JsonLine(const Json& value) { return Escape(DumpJson(value)) + '\n'; }

}  // namespace splox::cli
