// Classifies the strings in JSON from which secrets are redacted. A "name" is a string that
// programs act on, such as a role, a type or an id, so changing one would break a run or its
// history. "Text" is only read by people and models, and can always be redacted.
#pragma once

#include <cstdint>
#include <string_view>

namespace splox {

// The role of a value in a JSON document. The elements of an array have the role of the array.
enum class JsonPlace : uint8_t {
  // A whole document has one of these roles.
  kText,         // Arguments or a result, in which every string is text.
  kRecord,       // An event or an eval's case. Strings are text, except for known members.
  kHookAnswers,  // Like kRecord, but it may also choose a model.
  kSchema,       // A JSON Schema. Strings are names, except for known members.
  kDeclaration,  // Declares agents, tools or skills. Like kSchema, but it may choose a model.

  // These roles occur only inside a document.
  kName,
  kModelChoice,  // Names a model or provider. It is not stored or shown, so is never redacted.
  kProperties,   // Schemas under keys that their author chose.
  kImages,
  kAttachments,
  kFileData,  // The base64 of a file that a user has attached. It is never redacted.
  kSigned,    // Data that a provider must get back unchanged. Every string is a name.
};

// Returns the role of the member `key` of an object that has the role `object`.
JsonPlace PlaceOfMember(JsonPlace object, std::string_view key);

// Whether a string in that place is text.
bool HoldsText(JsonPlace place);

}  // namespace splox
