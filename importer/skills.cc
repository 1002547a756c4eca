#include "importer/skills.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/ascii.h"
#include "base/split.h"
#include "cli/terminal.h"

namespace splox::importer {
namespace {

constexpr size_t kMostSkillMebibytes = 256;
constexpr size_t kMostSkillFiles = 10'000;

bool MayHoldCredentials(const fs::path& path) {
  constexpr const char* kPatterns[] = {
      ".*",         "*.env",       "*.pem",         "*.key",     "*.p12",
      "id_rsa*",    "id_ed25519*", "credentials*",  "secrets.*", "token",
      "token.json", "token.txt",   "agentfile.y*ml"};
  return std::ranges::any_of(kPatterns, [&](const char* pattern) {
    return fnmatch(pattern, path.filename().c_str(), FNM_CASEFOLD) == 0;
  });
}

void CopySkillFolder(const fs::path& folder, const std::string& target, Plan& plan) {
  for (const fs::path& path : Entries(folder)) {
    const fs::file_status status = fs::symlink_status(path);
    const std::string copy = target + "/" + path.filename().string();
    if (plan.skills.contains(copy) || path.filename() == "__pycache__") continue;
    if (MayHoldCredentials(path)) {
      plan.left_out.insert(
          {{.file = path}, "It is hidden, or may hold a credential. Use --secret."});
    } else if (fs::is_directory(status)) {
      CopySkillFolder(path, copy, plan);
    } else if (!fs::is_regular_file(status)) {
      plan.left_out.insert({{.file = path}, "Links and special files are not copied."});
    } else {
      File& file = plan.skills[copy];
      file = {ReadBytes(path, kMostSkillMebibytes),
              (status.permissions() & fs::perms::owner_exec) != fs::perms::none};
      plan.skill_bytes += file.content.size();
      if (plan.skill_bytes > kMostSkillMebibytes << 20 || plan.skills.size() > kMostSkillFiles) {
        throw BadInput({.file = path}, "the skills have more than 256 MiB or 10,000 files.");
      }
    }
  }
}

// A skill without a description would fail every run.
std::string Described(const fs::path& file, const std::string& name, Plan& plan) {
  std::string text = ReadText(file);
  const Markdown skill = SplitFrontMatter(text);
  const std::string front_matter = skill.front_matter.value_or("\nname: " + name + "\n");
  if (front_matter.find("\ndescription:") != std::string::npos) return text;
  const Words lines = SplitWords(Trimmed(skill.body), "#\n");
  const std::string description = cli::OneLine(lines.empty() ? name : Trimmed(lines[0]), 200);
  plan.notes.insert({{.file = file}, "It has no description, so its first line became one."});
  return "---" + front_matter +
         "description: " + Literal(description.empty() ? name : description) + "\n---" +
         (skill.front_matter ? "" : "\n") + skill.body;
}

void FindSkillsBelow(const fs::path& directory, const std::string& prefix,
                     std::map<std::string, fs::path>& found) {
  for (const fs::path& folder : Entries(directory)) {
    const std::string name = prefix + folder.filename().string();
    std::error_code error;
    if (fs::is_regular_file(folder / "SKILL.md", error)) found[name] = folder;
    if (!fs::is_symlink(folder) && !folder.filename().string().starts_with('.')) {
      FindSkillsBelow(folder, name + "/", found);
    }
  }
}

}  // namespace

void FindSkills(const fs::path& directory, std::map<std::string, fs::path>& found) {
  for (const fs::path& folder : Entries(directory)) {
    if (fs::is_regular_file(folder / "SKILL.md")) found[folder.filename()] = folder;
  }
}

void FindNestedSkills(const fs::path& directory, std::map<std::string, fs::path>& found) {
  FindSkillsBelow(directory, "", found);
}

std::string CopySkill(const fs::path& source, Plan& plan, std::string theirs) {
  const fs::path file = fs::is_directory(source) ? source / "SKILL.md" : source;
  const fs::path real = fs::canonical(file.parent_path() / ".") / file.filename();
  std::string& name = plan.skill_names[real];
  if (!name.empty()) return name;
  const bool is_folder = file.filename() == "SKILL.md";
  if (theirs.empty()) theirs = is_folder ? real.parent_path().filename() : real.stem();
  name = Unique(Slug(theirs, "skill"), '-', [&](const std::string& candidate) {
    return plan.skills.contains("skills/" + candidate + "/SKILL.md");
  });
  if (name != theirs) plan.notes.insert({{.file = file}, "This skill is named " + name + " here."});
  plan.skills["skills/" + name + "/SKILL.md"] = {Described(file, name, plan)};
  if (is_folder)
    CopySkillFolder(file.has_parent_path() ? file.parent_path() : ".", "skills/" + name, plan);
  return name;
}

}  // namespace splox::importer
