#include "importer/frameworks/frameworks.h"

#include "base/ascii.h"
#include "base/wording.h"

namespace splox::importer {
namespace {

constexpr char kLookedFor[] =
    "agentfile.yaml or agentfile.yml (Ninetrix), .bos/config.toml, bos.toml or config.toml (BOS), "
    "and "
    "agents/ID/agent.json, .openprogram/agents/ID/agent.json or agent.json (OpenProgram)";

std::vector<fs::path> AgentFilesOf(const fs::path& state) {
  std::vector<fs::path> files;
  for (const fs::path& folder : Entries(state / "agents")) {
    if (fs::exists(folder / "agent.json")) files.push_back(folder / "agent.json");
  }
  return files;
}

// A file, or OpenProgram's state directory.
fs::path FindInDirectory(const fs::path& directory) {
  Words found;
  for (const char* name :
       {"agentfile.yaml", "agentfile.yml", ".bos/config.toml", "bos.toml", "agent.json"}) {
    if (fs::exists(directory / name)) found.push_back(directory / name);
  }
  for (const fs::path& state : {directory, directory / ".openprogram"}) {
    if (!AgentFilesOf(state).empty()) found.push_back(state);
  }
  // Many programs have a file of this name, so it counts last.
  if (found.empty() && fs::exists(directory / "config.toml")) return directory / "config.toml";
  if (found.size() == 1) return found[0];
  if (found.empty()) {
    throw BadInput({.file = directory},
                   std::string("there is nothing to import here. Looked for ") + kLookedFor + ".");
  }
  throw BadInput({.file = directory},
                 "it has several sources. Name the main file of one: " + Join(found, ", ") + ".");
}

}  // namespace

Plan ReadSource(const fs::path& source, const std::string& environment) {
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (error) throw BadInput({.file = source}, "it cannot be read: " + error.message() + ".");
  const fs::path found = fs::is_directory(status) ? FindInDirectory(source) : source;
  const std::string extension =
      fs::is_directory(found) ? "/" : Lowercase(found.extension().native());
  if (extension == ".yaml" || extension == ".yml") return ReadNinetrix(found, environment);
  if (!environment.empty()) {
    throw BadInput({.file = found}, "--environment is for Ninetrix's agentfile.yaml only.");
  }
  if (extension == ".toml") return ReadBos(found);
  if (extension == "/") return ReadOpenProgram(AgentFilesOf(found), found);
  if (found.filename() == "agents.json") {
    const fs::path state = found.has_parent_path() ? found.parent_path() : ".";
    return ReadOpenProgram(AgentFilesOf(state), state);
  }
  if (extension == ".json") return ReadOpenProgram({found}, {});
  throw BadInput({.file = source},
                 "its name ends in none of .yaml or .yml (Ninetrix), .toml (BOS) and .json "
                 "(OpenProgram). For one of BOS's agent files, name its project's directory.");
}

}  // namespace splox::importer
