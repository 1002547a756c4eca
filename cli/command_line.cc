// The only file that includes CLI11, which is slow to compile.
#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "cli/failure.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr Option kGlobalOptions[] = {
    {"--state-dir", "DIR", "The node's state directory (also SPLOX_STATE_DIR)"},
    {"--config", "FILE", "The config of a node that this starts (also SPLOX_CONFIG)"},
    {"--node", "HOST:PORT", "A remote node, in place of the local one (also SPLOX_ADDRESS)"},
    {"--identity", "FILE", "The key and certificates for --node (also SPLOX_IDENTITY)"},
    {"--json", "", "Print JSON"},
    {"-h,--help", "", "Print this help"},
    {"--version", "", "Print the version"},
};
constexpr OptionGroup kGlobalGroup{"Global options", kGlobalOptions};

constexpr Command kProgram{
    .usage = "COMMAND ...",
    .summary = "Run AI agents and their tool calls in sandboxes on this machine",
    .details = "A command that needs a node starts one in the background if none is running.",
    .example =
        "splox-node exec -- python3 -c 'print(6 * 7)'\n"
        "splox-node run --help",
};

bool IsOption(std::string_view word) { return word.size() > 1 && word.starts_with('-'); }

bool IsGlobalWithValue(std::string_view word) {
  const auto* option = std::ranges::find(kGlobalOptions, word, &Option::key);
  return option != std::end(kGlobalOptions) && !option->value.empty();
}

// What the names of the commands under `heading` start with.
std::string FamilyPrefix(const Command& heading) {
  return heading.name.empty() ? "" : std::string(heading.name) + " ";
}

class OptionsFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_positional() || option->get_expected_min() == 0
               ? ""
               : " " + option->get_type_name();
  }

  std::string make_group(std::string title, bool positional,
                         std::vector<const CLI::Option*> options) const override {
    // CLI11's make_groups already puts a blank line between the groups.
    const std::string text = Formatter::make_group(std::move(title), positional, options);
    return positional ? text : text.substr(1);
  }
};

CLI::Option* Declare(CLI::App& parser, const Option& option) {
  const std::string names(option.names);
  std::string help(option.help);
  if (option.value.empty() && names.starts_with('-')) {
    return parser.add_flag(names, std::as_const(help))->disable_flag_override();
  }
  return parser.add_option(names, CLI::callback_t(), std::move(help))
      ->type_name(std::string(option.value))
      ->take_all();
}

// Not a CLI11 positional, which would read "[a,b]" as two words.
std::vector<std::string> Rest(const CLI::App& parser) {
  std::vector<std::string> rest = parser.remaining();
  if (rest.empty()) return rest;
  if (rest.front() == "--") {
    rest.erase(rest.begin());
  } else if (IsOption(rest.front())) {
    throw UsageError("unknown option " + rest.front() + ".");
  }
  return rest;
}

void CheckOption(const Option& option, const Arguments& arguments) {
  const std::string key(option.key());
  const std::span<const std::string> values = arguments.All(key);
  if (values.empty() && option.arity == Option::kRequired) {
    throw UsageError(key + " is missing.");
  }
  // An empty value is usually an unset shell variable, and the node would take its default for it.
  const auto checked = option.arity == Option::kRest && !values.empty() ? values.first(1) : values;
  if (std::ranges::any_of(checked, &std::string::empty)) throw UsageError(key + " is empty.");
}

}  // namespace

std::span<const Option> CommonOptions() { return kGlobalOptions; }

CommandLine::CommandLine(std::span<const Command* const> commands, std::vector<std::string> words)
    : commands_(commands), words_(std::move(words)), command_(&kProgram) {
  for (size_t i = 0; i < words_.size() && command_->run == nullptr;) {
    if (IsOption(words_[i])) {
      i += IsGlobalWithValue(words_[i]) ? 2 : 1;
      continue;
    }
    const auto found =
        std::ranges::find(commands_, FamilyPrefix(*command_) + words_[i], &Command::name);
    if (found == commands_.end()) return;
    command_ = *found;
    words_.erase(words_.begin() + i);
  }
}

std::string CommandLine::title() const {
  return command_->name.empty() ? "splox-node" : "splox-node " + std::string(command_->name);
}

std::string CommandLine::ListCommands() const {
  const std::string prefix = FamilyPrefix(*command_);
  std::vector<std::vector<std::string>> rows;
  for (const Command* command : commands_) {
    if (command->run == nullptr || !command->name.starts_with(prefix)) continue;
    rows.push_back(
        {std::string(command->name.substr(prefix.size())), std::string(command->summary)});
  }
  return rows.empty() ? "" : "\nCommands:\n" + Indent(Table(rows), "  ");
}

CommandLine::Parsed CommandLine::Parse() const {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  parser.prefix_command(command_->run == nullptr);

  std::vector<OptionGroup> groups(std::begin(command_->groups), std::end(command_->groups));
  groups.push_back(kGlobalGroup);
  std::vector<std::pair<const Option*, const CLI::Option*>> declared;
  const Option* takes_rest = nullptr;
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      if (option.arity == Option::kRest) {
        takes_rest = &option;
        parser.prefix_command();
      } else {
        declared.emplace_back(&option, Declare(parser, option)->group(std::string(group.title)));
      }
    }
  }

  try {
    parser.parse(std::vector<std::string>(words_.rbegin(), words_.rend()));
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what() + std::string("."));
  }
  Parsed parsed;
  for (const auto& [option, given] : declared) {
    if (given->count() > 0) parsed.arguments.Set(option->key(), given->results());
  }

  if (parsed.arguments.Has("--help")) {
    OptionsFormatter formatter;
    formatter.column_width(28);
    formatter.label("Positionals", "Arguments");
    parsed.reply = "Usage: " + title() + " " + std::string(command_->usage) + "\n\n" +
                   std::string(command_->summary) + ".\n" + Indent(command_->details, "") +
                   ListCommands() + formatter.make_positionals(&parser) + '\n' +
                   formatter.make_groups(&parser, CLI::AppFormatMode::Normal) + "\nExample:\n" +
                   Indent(command_->example, "  ");
    return parsed;
  }
  if (parsed.arguments.Has("--version")) {
    parsed.reply = parsed.arguments.json() ? "{\"version\":\"" SPLOX_VERSION "\"}\n"
                                           : "splox-node " SPLOX_VERSION "\n";
    return parsed;
  }

  std::vector<std::string> rest = Rest(parser);
  if (command_->run == nullptr) {
    throw UsageError(
        (rest.empty() ? "a command is missing" : "unknown command \"" + rest[0] + '"') + ".\n" +
        ListCommands());
  }
  if (takes_rest != nullptr) {
    parsed.arguments.Set(takes_rest->key(), std::move(rest));
    CheckOption(*takes_rest, parsed.arguments);
  } else if (!rest.empty()) {
    throw UsageError("unexpected argument \"" + rest[0] +
                     "\". Put quotes around text with spaces.");
  }
  for (const auto& [option, given] : declared) CheckOption(*option, parsed.arguments);
  return parsed;
}

}  // namespace splox::cli
