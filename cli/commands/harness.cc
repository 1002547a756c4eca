// The commands `harness init` and `harness import`.
#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/hand_over.h"
#include "cli/json_line.h"
#include "cli/node/locations.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

namespace fs = std::filesystem;

// Relative to `starter`.
std::vector<fs::path> StarterFiles(const fs::path& starter) {
  if (!fs::is_directory(starter)) {
    throw std::runtime_error("the starter harness is missing from " + starter.string() +
                             ". Build or install splox-node again.");
  }
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(starter)) {
    if (entry.is_regular_file()) files.push_back(entry.path().lexically_relative(starter));
  }
  std::ranges::sort(files);
  return files;
}

// False if something, even a dangling link, is there already.
bool CopyIfAbsent(const fs::path& source, const fs::path& target) {
  std::error_code error;
  if (fs::exists(fs::symlink_status(target, error))) return false;
  fs::create_directories(target.parent_path(), error);
  if (!error) fs::copy_file(source, target, error);
  if (error) throw std::system_error(error, "cannot create " + target.string());
  return true;
}

struct NewHarness {
  std::string directory;
  std::vector<std::string> created;
  std::vector<std::string> kept;
  std::string next_command;
};

std::string ReportNewHarness(const NewHarness& harness, bool json) {
  if (json) {
    return JsonLine({{"directory", harness.directory},
                     {"created", harness.created},
                     {"kept", harness.kept},
                     {"next", harness.next_command}});
  }
  std::vector<std::vector<std::string>> rows;
  for (const std::string& path : harness.created) rows.push_back({"created", path});
  for (const std::string& path : harness.kept) rows.push_back({"kept yours", path});
  return "The harness is in " + OneLine(harness.directory) + ":\n" + Indent(Table(rows), "  ") +
         "\nNext, with the provider's key that its README.md names:\n  " +
         OneLine(harness.next_command) + "\n";
}

int Init(const Arguments& arguments) {
  const fs::path starter = OwnExecutable().parent_path() / "share/starter";
  const std::string directory = arguments.Text("DIR");
  NewHarness harness{.directory = Absolute(directory)};
  for (const fs::path& file : StarterFiles(starter)) {
    const bool created = CopyIfAbsent(starter / file, harness.directory / file);
    (created ? harness.created : harness.kept).push_back(file);
  }
  harness.next_command =
      "splox-node run --harness " + ShellWord(directory) + " 'What can you do here?'";
  Print(ReportNewHarness(harness, arguments.json()));
  return 0;
}

constexpr Option kInitOptions[] = {
    {"DIR", "", "Where to put it; made if it is missing", Option::kRequired}};

int BecomeImporter(const Arguments&) { HandOverTo("splox-import"); }

constexpr Option kHarnessImportOptions[] = {
    {"SOURCE", "", "A project or state directory, or its main file", Option::kRequired},
    {"DIR", "", "Where to put the harness: a new or empty directory", Option::kRequired},
    {"--environment", "NAME", "Apply this one of an agentfile's environments"}};

}  // namespace

constexpr Command kHarness{
    .name = "harness",
    .usage = "COMMAND ...",
    .summary = "Work with harnesses",
    .details = "A harness is your directory of agents, tools and hooks.",
    .example = "splox-node harness init my-harness",
};

constexpr Command kHarnessInit{
    .name = "harness init",
    .usage = "DIR",
    .summary = "Start a harness with an agent, an own tool and a hook",
    .details = "Files that are there already are kept as they are.",
    .example = "splox-node harness init my-harness",
    .groups = {{"Arguments", kInitOptions}},
    .run = Init,
};

constexpr Command kHarnessImport{
    .name = "harness import",
    .usage = "SOURCE DIR",
    .summary = "Write a harness from Ninetrix, BOS or OpenProgram agents",
    .details =
        "It reads agentfile.yaml, .bos/config.toml or agent.json, and reports each key that it\n"
        "could not carry over. It needs no node, and copies no credentials.",
    .example = "splox-node harness import ./agentfile.yaml my-harness",
    .groups = {{"Arguments", kHarnessImportOptions}},
    .run = BecomeImporter,
    .local_only = true,
};

}  // namespace splox::cli
