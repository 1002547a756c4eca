#include "guest/tools/paths/find_path.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "guest/tools/paths/spelling.h"
#include "jail/protocol/layout.h"

namespace splox::jail {
namespace {

constexpr size_t kMostLookalikesShown = 8;

bool HasEntry(const std::string& path) {
  struct stat status;
  return lstat(path.c_str(), &status) == 0;
}

bool IsAsciiName(std::string_view name) {
  return std::ranges::all_of(name, [](char byte) { return (byte & 0x80) == 0; });
}

// Returns the other names in `directory` that look like `name`, sorted.
std::vector<std::string> LookalikesOf(const std::string& directory, const std::string& name) {
  std::vector<std::string> found;
  const auto close = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> entries(opendir(directory.c_str()));
  if (!entries) return found;
  const bool is_ascii = IsAsciiName(name);
  const std::u32string appearance = AppearanceOf(name);
  while (const dirent* entry = readdir(entries.get())) {
    const std::string_view other = entry->d_name;
    if (other == name || (is_ascii && IsAsciiName(other))) continue;
    if (AppearanceOf(other) == appearance) found.emplace_back(other);
  }
  std::ranges::sort(found);
  return found;
}

// One name of the path, between the directory that holds it and the rest of the path.
struct PathStep {
  std::string Spelled(const std::string& other) const {
    return "\"" + SpellBytes(directory) + SpellName(other) + rest + "\"";
  }

  std::string directory;  // It ends with a slash.
  std::string name;
  std::string rest;
};

[[noreturn]] void FailAsLookalike(const PathStep& step, std::vector<std::string> others,
                                  bool exists, PathUse use) {
  if (exists) others.insert(others.begin(), step.name);
  others.resize(std::min(others.size(), kMostLookalikesShown));
  std::string message = "nothing was done, because \"" + step.name + "\" looks like " +
                        (others.size() > 1 ? "several names" : "another name") +
                        " in its directory. Give the path that you mean as it is spelled here: ";
  for (const std::string& other : others)
    message += (other == others[0] ? "" : " or ") + step.Spelled(other);
  if (!exists && use == PathUse::kWrite)
    message += ". To make a new one beside it, give " + step.Spelled(step.name);
  Fail(message + ".");
}

std::string FindName(Call& call, const PathStep& step, PathUse use) {
  const bool exists = HasEntry(step.directory + step.name);
  if (std::string meant = Unspell(step.name); meant != step.name) {
    if (!exists) return meant;
    // A file has this very text as its name.
    if (HasEntry(step.directory + meant)) {
      Fail("nothing was done, because \"" + step.name + "\" is the name of one file, and spells " +
           "the name of another. Rename one with compute_exec.");
    }
  }
  if (exists && use == PathUse::kRead) return step.name;
  const std::vector<std::string> others = LookalikesOf(step.directory, step.name);
  if (others.empty()) return step.name;
  if (exists || others.size() > 1 || use == PathUse::kWrite)
    FailAsLookalike(step, others, exists, use);
  call.note = "The exact path is " + step.Spelled(others[0]) + ", which the file tools accept.";
  return others[0];
}

}  // namespace

std::string FindPath(Call& call, PathUse use) {
  std::string path = call.Path("path");
  if (use == PathUse::kRead && HasEntry(path)) return path;
  const std::string home = OwnLogin().home + "/";
  for (size_t at = path.starts_with(home) ? home.size() : 1; at < path.size(); ++at) {
    const size_t end = std::min(path.find('/', at), path.size());
    if (end == at) continue;
    const PathStep step{path.substr(0, at), path.substr(at, end - at), path.substr(end)};
    const std::string name = FindName(call, step, use);
    path.replace(at, end - at, name);
    at += name.size();
  }
  return path;
}

}  // namespace splox::jail
