#include "cli/manual/completions.h"

#include "base/split.h"
#include "cli/manual/outline.h"

namespace splox::cli::manual {
namespace {

std::string Backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

// As one word of bash or zsh.
std::string ShellWord(std::string_view text) { return '"' + Backslashed(text, "\\\"$`") + '"'; }

std::string FishWord(std::string_view text) { return "'" + Backslashed(text, "\\'") + "'"; }

// Describes the option's value in the syntax of zsh's _arguments.
std::string ZshValue(const Command& command, const Option& option) {
  const std::string_view value = IsPositional(option) ? option.names : option.value;
  return ":" + Backslashed(value, ":") + ":_splox_node_" + ValueKind(command, option);
}

std::string ZshOption(const Command& command, const Option& option, const std::string& name) {
  std::string spec = (option.arity == Option::kRepeated ? "*" : "") + name;
  if (!option.value.empty()) spec += name.starts_with("--") ? "=" : "+";
  spec += "[" + Backslashed(option.help, "\\[]") + "]";
  return option.value.empty() ? spec : spec + ZshValue(command, option);
}

std::string ZshPositional(const Command& command, const Option& option) {
  if (option.arity == Option::kRest) return "(-)*" + ZshValue(command, option);
  return (option.arity == Option::kRepeated ? "*" : "") + ZshValue(command, option);
}

std::string FishValues(const Command& command, const Option& option) {
  const std::string kind = ValueKind(command, option);
  if (kind == "file") return " -F";
  if (kind == "directory") return " -f -a '(__fish_complete_directories)'";
  return kind == "sandbox" ? " -f -a '(__splox_node_sandboxes)'" : " -f";
}

std::string FishOption(const Command& command, const Option& option) {
  const std::string name(command.name);
  std::string line = "complete -c splox-node -n " + FishWord("__splox_node_in " + FishWord(name));
  std::string valued;
  for (const std::string& flag : Split(option.names, ',')) {
    line += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
    valued += " " + FishWord((name + ":").append(flag));
  }
  line += " -d " + FishWord(option.help);
  if (option.value.empty()) return line + "\n";
  return line + " -r" + FishValues(command, option) + "\nset -a __splox_node_valued" + valued +
         "\n";
}

std::string FishPlace(const Command& command, size_t position) {
  return "complete -c splox-node -n " +
         FishWord("__splox_node_in " + FishWord(command.name) + " " + std::to_string(position));
}

}  // namespace

std::string BashTable() {
  std::string text;
  for (const Command* command : Outline()) {
    text += "    " + ShellWord(command->name) + ")\n      members=(";
    for (const Command* member : Members(*command)) text += " " + LastWord(*member);
    text += " )\n      options=(";
    for (const Option& option : NamedOptions(*command)) {
      for (const std::string& name : Split(option.names, ',')) {
        text += " [" + name + "]=" + ValueKind(*command, option);
      }
    }
    text += " )\n      positionals=(";
    for (const Option& option : Positionals(*command)) {
      text += " " + (option.arity == Option::kRest ? "rest" : ValueKind(*command, option));
    }
    text += " )\n      ;;\n";
  }
  return text;
}

std::string ZshTable() {
  std::string text;
  const auto add = [&text](const std::string& item) { text += "\n        " + ShellWord(item); };
  for (const Command* command : Outline()) {
    text += "    " + ShellWord(command->name) + ")\n      members=(";
    for (const Command* member : Members(*command)) {
      add(LastWord(*member) + ":" + std::string(member->summary));
    }
    text += ")\n      specs=(";
    for (const Option& option : NamedOptions(*command)) {
      for (const std::string& name : Split(option.names, ','))
        add(ZshOption(*command, option, name));
    }
    for (const Option& option : Positionals(*command)) add(ZshPositional(*command, option));
    text += ")\n      ;;\n";
  }
  return text;
}

std::string FishTable() {
  std::string text;
  for (const Command* command : Outline()) {
    if (command->run == nullptr) {
      text += "set -a __splox_node_headings " + FishWord(command->name) + "\n";
    }
    for (const Command* member : Members(*command)) {
      text += FishPlace(*command, 0) + " -a " + LastWord(*member) + " -d " +
              FishWord(member->summary) + "\n";
    }
    for (const Option& option : NamedOptions(*command)) text += FishOption(*command, option);
    size_t position = 0;
    for (const Option& option : Positionals(*command)) {
      text += option.arity == Option::kRest
                  ? "set -a __splox_node_with_rest " + FishWord(command->name) + "\n"
                  : FishPlace(*command, position++) + FishValues(*command, option) + "\n";
    }
  }
  return text;
}

}  // namespace splox::cli::manual
