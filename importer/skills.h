// Finds the skills of an imported project, and copies them into the plan.
#pragma once

#include "importer/plan.h"
#include "importer/syntax/text_file.h"

namespace splox::importer {

// Adds to `found`, by name, the folders in `directory` that have a SKILL.md. They replace earlier
// entries of the same name.
void FindSkills(const fs::path& directory, std::map<std::string, fs::path>& found);

// The same at any depth, by their paths below `directory`, such as research/survey.
void FindNestedSkills(const fs::path& directory, std::map<std::string, fs::path>& found);

// Adds a folder with a SKILL.md, or one Markdown file, to the plan once. Returns its name there,
// which comes from `theirs` or, if that is empty, from the folder or file.
std::string CopySkill(const fs::path& source, Plan& plan, std::string theirs = "");

}  // namespace splox::importer
