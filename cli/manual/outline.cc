#include "cli/manual/outline.h"

#include <algorithm>
#include <iterator>

#include "cli/command_line.h"
#include "cli/commands/commands.h"

namespace splox::cli::manual {
namespace {

std::vector<Option> OwnOptions(const Command& command, bool positional) {
  std::vector<Option> options;
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) {
      if (IsPositional(option) == positional) options.push_back(option);
    }
  }
  return options;
}

}  // namespace

std::vector<const Command*> Outline() {
  std::vector<const Command*> outline{&CommandLine(AllCommands(), {}).command()};
  std::ranges::copy(AllCommands(), std::back_inserter(outline));
  return outline;
}

std::vector<const Command*> Members(const Command& heading) {
  const std::string prefix = heading.name.empty() ? "" : std::string(heading.name) + " ";
  std::vector<const Command*> members;
  for (const Command* command : AllCommands()) {
    if (command->name == prefix + LastWord(*command)) members.push_back(command);
  }
  return members;
}

std::string LastWord(const Command& command) {
  return std::string(command.name.substr(command.name.rfind(' ') + 1));
}

std::vector<Option> NamedOptions(const Command& command) {
  std::vector<Option> options = OwnOptions(command, false);
  std::ranges::copy(CommonOptions(), std::back_inserter(options));
  return options;
}

std::vector<Option> Positionals(const Command& command) { return OwnOptions(command, true); }

bool IsPositional(const Option& option) { return !option.names.starts_with('-'); }

std::string ValueKind(const Command& command, const Option& option) {
  const std::string_view value = IsPositional(option) ? option.names : option.value;
  if (value.empty()) return "flag";
  if (option.key() == "--cwd" || (&command == &kSandboxCreate && value == "NAME")) return "text";
  if (value == "NAME" && option.help.find("sandbox") != std::string_view::npos) return "sandbox";
  if (value.starts_with("DIR")) return "directory";
  const auto begins_it = [value](std::string_view word) { return value.starts_with(word); };
  constexpr std::string_view kPaths[] = {"FILE", "PATH", "SRC", "SOURCE", "DESTINATION"};
  return std::ranges::any_of(kPaths, begins_it) ? "file" : "text";
}

}  // namespace splox::cli::manual
