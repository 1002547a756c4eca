#include "cli/manual/man_page.h"

#include <map>

#include "base/split.h"
#include "cli/command_line.h"
#include "cli/manual/outline.h"
#include "cli/sandboxes/choice.h"

namespace splox::cli::manual {
namespace {

// Roff would take these for markup, or print a look-alike that no shell reads.
std::string Roff(std::string_view text) {
  const std::map<char, const char*> escapes = {{'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"},
                                               {'"', "\\(dq"}, {'`', "\\(ga"}, {'~', "\\(ti"},
                                               {'^', "\\(ha"}};
  std::string escaped;
  for (const char c : text) {
    if (c == '.' && (escaped.empty() || escaped.back() == '\n')) escaped += "\\&";
    escaped += escapes.contains(c) ? escapes.at(c) : std::string(1, c);
  }
  return escaped;
}

std::string OptionParagraphs(std::span<const Option> options) {
  std::string text;
  for (const Option& option : options) {
    if (option.help.empty()) continue;
    std::string tag;
    for (const std::string& name : Split(option.names, ',')) {
      if (!tag.empty()) tag += ", ";
      tag += (IsPositional(option) ? "\\fI" : "\\fB") + Roff(name) + "\\fR";
    }
    if (!option.value.empty()) tag += " \\fI" + Roff(option.value) + "\\fR";
    text += ".TP\n" + tag + "\n" + Roff(option.help) + "\n";
  }
  return text;
}

// Several commands take a new sandbox's options, which their usage lines call SPEC.
bool IsSpec(const OptionGroup& group) { return group.options.data() == kSpecGroup.options.data(); }

std::string CommandSection(const Command& command) {
  std::string text = ".SS " + Roff(command.name) + "\n\\fBsplox\\-node " + Roff(command.name) +
                     "\\fR " + Roff(command.usage) + "\n.PP\n" + Roff(command.summary) + ".\n";
  if (!command.details.empty()) text += Roff(command.details) + "\n";
  for (const OptionGroup& group : command.groups) {
    if (!IsSpec(group)) text += OptionParagraphs(group.options);
  }
  return text + ".PP\n.RS 4\n.EX\n" + Roff(command.example) + "\n.EE\n.RE\n";
}

}  // namespace

std::string ManSections() {
  std::string text = ".SH OPTIONS\nThese go before or after any command.\n" +
                     OptionParagraphs(CommonOptions()) +
                     ".SS SPEC\nThese describe a new sandbox, wherever a usage line has SPEC.\n" +
                     OptionParagraphs(kSpecGroup.options) + ".SH COMMANDS\n";
  for (const Command* command : Outline()) {
    if (!command->name.empty()) text += CommandSection(*command);
  }
  return text;
}

}  // namespace splox::cli::manual
