// Tells text from names in the JSON that the node redacts. Programs act on names, such as a role, a
// type or an id, so a changed one breaks a run or its history. Text is only read.
#pragma once

#include <cstdint>
#include <string_view>

namespace splox {

// What a JSON value is. The elements of an array are in the array's place.
enum class JsonPlace : uint8_t {
  // A whole JSON text is one of these.
  kText,         // Arguments or a result, in which every string is text.
  kRecord,       // An event or an eval's case. It is text but for the members known to be names.
  kHookAnswers,  // A record that may choose a model.
  kSchema,       // A JSON Schema. It is names but for the members known to be text.
  kDeclaration,  // The same for what declares agents, tools or skills, which may choose a model.

  // These occur only inside one.
  kName,
  kModelChoice,  // The model or provider that the loop is to ask. It is neither stored nor shown.
  kProperties,   // Schemas under keys that their author chose.
  kImages,
  kSigned,  // What a provider wants back unchanged. It is all names.
};

JsonPlace PlaceOfMember(JsonPlace object, std::string_view key);

// Whether a string in that place is text.
bool HoldsText(JsonPlace place);

}  // namespace splox
