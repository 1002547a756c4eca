#include "cli/chat/slash_commands.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/wording.h"
#include "cli/checkpoints/changes.h"
#include "cli/runs/usage_text.h"
#include "cli/sandboxes/choice.h"
#include "cli/sandboxes/reports.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr char kHowToGetCheckpoints[] =
    "A turn has checkpoints in a named sandbox (`splox-node sandbox create NAME`, then `splox-node "
    "chat -s NAME`), unless --no-checkpoints or the config turns them off.";

// Returns a list of one run. Throws if the chat has none.
capnp::Response<rpc::Node::ListRunsResults> ListNewestRun(const ChatSetting& chat) {
  if (chat.arguments.Has("--chat")) {
    auto request = chat.connection.node().listRunsRequest();
    request.setChat(chat.arguments.Text("--chat"));
    request.setLimit(1);
    auto listed = chat.connection.Wait(request.send());
    if (listed.getRuns().size() > 0) return listed;
  }
  throw std::runtime_error("this chat has had no turn yet.");
}

void NotifyOfMountsOf(const ChatSetting& chat, rpc::RunInfo::Reader run, std::string_view what) {
  auto sandbox = GetSandbox(chat.connection.node(), run.getSandbox());
  NotifyOfMounts(chat.connection.Wait(sandbox.inspectRequest().send()).getInfo(), what);
}

std::string AttachFile(const ChatSetting& chat, const std::string& given) {
  if (given.empty()) throw std::runtime_error("say which file: /attach FILE");
  // A terminal puts quotes around the path of a file that is dropped on it.
  const bool is_quoted =
      given.size() > 2 && (given[0] == '\'' || given[0] == '"') && given.back() == given[0];
  std::string path = is_quoted ? given.substr(1, given.size() - 2) : given;
  if (const char* home = getenv("HOME"); home != nullptr && path.starts_with("~/"))
    path.replace(0, 1, home);
  chat.attachments.Add(path);
  return OneLine(path) + " goes with your next message.\n";
}

std::string DiffLastTurn(const ChatSetting& chat, const std::string&) {
  const auto listed = ListNewestRun(chat);
  const rpc::RunInfo::Reader last = listed.getRuns()[0];
  if (last.getStatus() == "rewound") return "No turn has followed the last undo or rewind.\n";
  if (last.getSandbox().startsWith("_")) {
    throw std::runtime_error(
        std::string("this sandbox is ephemeral, so it has no checkpoints to compare. Its edits and "
                    "writes are shown as they happen. ") +
        kHowToGetCheckpoints);
  }
  auto request = chat.connection.node().diffRunRequest();
  request.setId(last.getId());
  ChangeList changes(Arguments(), true, request);
  chat.connection.Wait(request.send());
  NotifyOfMountsOf(chat, last, "so changes there are not shown");
  return changes.Report();
}

std::string UndoLastTurn(const ChatSetting& chat, const std::string&) {
  auto request = chat.connection.node().undoTurnRequest();
  const auto listed = ListNewestRun(chat);
  request.setId(listed.getRuns()[0].getId());
  const auto done = chat.connection.Wait(request.send());
  const rpc::RunInfo::Reader made = done.getRewound().getRun();
  const bool has_files = done.getRewound().getCheckpoint().size() > 0;
  if (has_files) NotifyOfMountsOf(chat, made, "and was not rewound");
  const std::string turn = "before \"" + OneLine(AsView(made.getMessage()), 50) + "\".";
  return (has_files ? "The files and the chat are back to " + turn +
                          " The sandbox's processes have ended."
                    : "The chat is back to " + turn +
                          " The files are NOT, since that turn has no checkpoint.\n" +
                          kHowToGetCheckpoints) +
         "\nTo take this back: splox-node runs rewind " + OneLine(AsView(made.getId())) +
         " --undo\n";
}

std::string ChooseModel(const ChatSetting& chat, const std::string& given) {
  const size_t slash = given.find('/');
  if (slash == 0 || given.ends_with('/') || given.find(' ') != std::string::npos) {
    throw std::runtime_error("write /model NAME, /model PROVIDER/NAME or /model default.");
  }
  if (given == "default") {
    chat.arguments.Set("--provider", {});
    chat.arguments.Set("--model", {});
  } else if (!given.empty()) {
    if (slash != std::string::npos) chat.arguments.Set("--provider", {given.substr(0, slash)});
    chat.arguments.Set("--model", {given.substr(slash + 1)});
  }
  const auto chosen = [&](const char* key) {
    return chat.arguments.Has(key) ? OneLine(chat.arguments.Text(key)) : "the agent's own";
  };
  return "For the next turns, the model is " + chosen("--model") + " and the provider is " +
         chosen("--provider") + ".\n";
}

std::string ReportUsage(const ChatSetting& chat, const std::string&) {
  if (chat.turns.empty()) return "No turn has been taken since this command started.\n";
  const auto describe = [](const rpc::Spending& spent) {
    return spent.tokens() == 0 ? "no tokens" : UsageText(spent);
  };
  rpc::Spending total;
  for (const rpc::Spending& turn : chat.turns) total += turn;
  return Table({{"The last turn", describe(chat.turns.back())},
                {Counted(chat.turns.size(), "turn") + " since the start", describe(total)}});
}

std::string ListSlashCommands(const ChatSetting& chat, const std::string& given);

constexpr struct SlashCommand {
  std::string_view name;
  std::string_view value;  // Empty if the command takes none.
  std::string_view help;
  std::string (*run)(const ChatSetting&, const std::string& given);
  bool works_in_turn;
} kSlashCommands[] = {
    {"/attach", "FILE", "Attach a file or an image to your next message", AttachFile, true},
    {"/diff", "", "Show the files that the last turn changed", DiffLastTurn, false},
    {"/undo", "", "Take back the last turn, in the files and the chat", UndoLastTurn, false},
    {"/model", "[PROVIDER/]NAME", "Change the model. `default` is the agent's own", ChooseModel,
     true},
    {"/usage", "", "Show the tokens and the cost of your turns", ReportUsage, false},
    {"/help", "", "Show this list", ListSlashCommands, true},
};

std::string ListSlashCommands(const ChatSetting&, const std::string&) {
  std::vector<std::vector<std::string>> rows;
  for (const SlashCommand& command : kSlashCommands) {
    rows.push_back(
        {std::string(command.name).append(" ").append(command.value), std::string(command.help)});
  }
  return Table(rows) +
         "\nWhat you type during a turn reaches the model before its next request.\n"
         "For several lines, paste them, press Alt-Enter, or end a line with \\.\n"
         "Ctrl-C cancels a turn, and Ctrl-D ends the chat.\n";
}

}  // namespace

bool IsSlashCommand(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \t\n"));
  const auto is_of_word = [](unsigned char c) { return isalnum(c) != 0 || c == '-' || c == '_'; };
  return word.size() > 1 && word[0] == '/' && std::ranges::all_of(word.substr(1), is_of_word);
}

std::string RunSlashCommand(const std::string& line, const ChatSetting& chat) {
  const std::string name = line.substr(0, line.find_first_of(" \t\n"));
  const std::string given = Trimmed(line.substr(name.size()));
  const auto* command = std::ranges::find(kSlashCommands, name, &SlashCommand::name);
  if (command == std::end(kSlashCommands)) {
    std::vector<std::string> names;
    for (const SlashCommand& each : kSlashCommands) names.emplace_back(each.name);
    throw std::runtime_error("there is no command " + Abbreviate(name) + ", and nothing was sent." +
                             Suggestion(name, names) +
                             " /help lists them. To send such a line, start it with a space.");
  }
  if (command->value.empty() && !given.empty()) {
    throw std::runtime_error(name + " takes nothing after it, and nothing was sent.");
  }
  if (chat.is_in_turn && !command->works_in_turn) {
    throw std::runtime_error(name + " works between turns. Wait for this one, or press Ctrl-C.");
  }
  if (!chat.has_own_agent && command->run != ListSlashCommands) {
    throw std::runtime_error(name + " needs a chat with a sandbox's own agent, not with an actor.");
  }
  return command->run(chat, given);
}

}  // namespace splox::cli
