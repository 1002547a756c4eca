// Turns the spec in an archive into the spec of the imported sandbox, by the table in fields.h.
#pragma once

#include <string>
#include <vector>

#include "supervisor/sandboxes/spec/fields.h"

namespace splox {

// Clears the fields that only a trusted archive may carry. Returns the options that would restore
// them, apart from those for which the importing client has `asked` for a replacement.
std::vector<std::string> RemoveUntrustedFields(Spec& archived, const Spec& asked,
                                               SpecFields fields = AllSpecFields());

// Replaces the archive's values with those that the importing client has `asked` for.
void ApplyImportOptions(Spec& archived, Spec asked);

}  // namespace splox
