#include "supervisor/sandboxes/spec/imported.h"

#include "base/errors.h"
#include "base/json_text.h"
#include "supervisor/sandboxes/spec/change.h"

namespace splox {

std::vector<std::string> RemoveUntrustedFields(Spec& archived, const Spec& asked,
                                               SpecFields fields) {
  // The checkout is on the archive's disk, so it remains the harness when its remote is removed.
  if (!archived.harness_git.url.empty()) archived.own_harness = true;
  std::vector<std::string> missed;
  for (const SpecField& field : fields) {
    if (field.archive == Archived::kAlways || !field.member.is_set(archived)) continue;
    if (field.missed != nullptr) {
      for (const std::string& option : field.missed(archived, asked))
        missed.push_back(ValidText(option));
    } else if (!field.member.is_set(asked)) {
      missed.push_back(field.member.name());
    }
    field.member.clear(archived);
  }
  return missed;
}

void ApplyImportOptions(Spec& archived, Spec asked) {
  if (!asked.image.empty()) Fail("an imported sandbox keeps its image. Leave out --image.");
  PrepareToMerge(archived, asked);
  // A sandbox has one harness, so a new one replaces the archive's, whatever their kinds.
  if (asked.has_harness()) {
    archived.harness.reset();
    archived.harness_git = {};
    archived.own_harness = false;
  }
  archived = MergeSpecs(archived, asked);
}

}  // namespace splox
