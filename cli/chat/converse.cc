#include "cli/chat/converse.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/ascii.h"
#include "cli/actors/messages.h"
#include "cli/chat/editor.h"
#include "cli/chat/line_reader.h"
#include "cli/chat/slash_commands.h"
#include "cli/chat/steering.h"
#include "cli/failure.h"
#include "cli/runs/follow.h"
#include "cli/runs/run_request.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"
#include "rpc/mention.h"

namespace splox::cli {
namespace {

// The options that are repeated in the printed command for continuing a chat, besides the SPEC
// options.
constexpr const char* kRepeated[] = {"--state-dir", "--config",   "--sandbox", "--program",
                                     "--agent",     "--provider", "--model",   "--token-budget",
                                     "--budget",    "--user-id",  "--timeout", "--max-iterations",
                                     "--chat"};

// A Ctrl-C that came too late for the last turn is not meant for the next.
void ForgetInterrupt() {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  const timespec at_once{};
  sigtimedwait(&interrupt, nullptr, &at_once);
}

std::string CommandToContinue(const Arguments& arguments) {
  std::string command = "splox-node chat";
  const auto repeat = [&](std::string_view key, bool is_flag) {
    if (is_flag && arguments.Has(key)) command.append(" ").append(key);
    if (is_flag) return;
    for (const std::string& value : arguments.All(key)) {
      command.append(" ").append(key).append(" ").append(ShellWord(value));
    }
  };
  for (const Option& option : kSpecOptions) repeat(option.key(), option.value.empty());
  for (const char* key : kRepeated) repeat(key, false);
  return command;
}

class Chat {
 public:
  Chat(const Arguments& arguments, SandboxChoice& choice)
      : arguments_(arguments),
        typed_{.attachments = Attachments(arguments.All("--attach"))},
        connection_(Connection::Reach(arguments)),
        actor_(arguments.Text("ACTOR")) {
    if (!actor_.empty()) {
      connection_.Wait(GetActor(connection_, actor_).whenResolved());
    } else if (ChoosesHarness(arguments) || Actors().empty()) {
      sandbox_ = choice.OpenForRuns(connection_);
      is_named_ = !choice.name().empty();
      has_sandbox_ = true;
      CheckSandbox();
    } else {
      RefuseRunOptions(arguments);
    }
  }

  int AtTerminal() {
    Editor editor;
    Notify("Ctrl-C cancels a turn, and Ctrl-D ends the chat. /help lists the commands.");
    while (const auto message = editor.Read(std::exchange(typed_.draft, ""))) {
      if (IsBlank(*message)) continue;
      ForgetInterrupt();
      TakeLine(*message, true);
      AnswerUnsent();
      WriteOutput(STDERR_FILENO, "\n");
    }
    return 0;
  }

  int FromPipe() {
    LineReader lines(connection_);
    while (!cancelled_) {
      const std::optional<std::string> message = AwaitLine(lines);
      if (!message) break;
      if (!IsBlank(*message)) TakeLine(*message, false);
    }
    return all_completed_ ? 0 : 1;
  }

  void SayHowToContinue() const {
    if (turns_.empty()) return;
    Notify(std::string(is_named_ ? "to continue this chat:"
                                 : "to continue this chat, in a new sandbox:") +
           "\n    " + CommandToContinue(arguments_));
  }

 private:
  // Throws if the sandbox or the node is gone, or no turn could ever work.
  void CheckSandbox() {
    const auto response = connection_.Wait(sandbox_.inspectRequest().send());
    const rpc::SandboxInfo::Reader info = response.getInfo();
    if (info.getState() != rpc::SandboxInfo::State::RUNNING) {
      // A stopped sandbox can be started again. A removed one still answers calls, but cannot be
      // found by its name.
      sandbox_ = GetSandbox(connection_.node(), info.getName());
      connection_.Wait(sandbox_.whenResolved());
    }
    const rpc::SandboxSpec::Reader spec = info.getSpec();
    if (spec.hasHarness() || spec.hasHarnessGit() || spec.getOwnHarness()) return;
    throw std::runtime_error(
        "a chat needs a sandbox with a harness. Give it one with --harness DIR or --harness-git "
        "URL; `splox-node harness init DIR` writes a starter.");
  }

  std::optional<std::string> AwaitLine(LineReader& lines) {
    const auto leave = [this](int number) {
      SayHowToContinue();
      _exit(128 + number);
    };
    auto interrupts = connection_.OnSecondSignal({SIGINT}, leave).eagerlyEvaluate(nullptr);
    return connection_.Wait(lines.Read());
  }

  std::vector<std::string> Actors() {
    const auto response = connection_.Wait(connection_.node().listActorsRequest().send());
    std::vector<std::string> names;
    for (const auto info : response.getActors()) names.push_back(info.getName());
    return names;
  }

  ChatSetting Setting(bool is_in_turn) {
    return {connection_, arguments_, typed_.attachments, turns_, has_sandbox_, is_in_turn};
  }

  void TakeLine(const std::string& line, bool can_ask) {
    if (!IsSlashCommand(line)) return Turn(line, can_ask);
    try {
      const std::string answer = RunSlashCommand(line, Setting(false));
      WriteOutput(arguments_.json() ? STDERR_FILENO : STDOUT_FILENO, answer);
    } catch (const std::exception&) {
      all_completed_ = false;
      Notify(DescribeCurrentException());
    }
  }

  std::optional<std::string> TakeCommandInTurn(const std::string& line) {
    if (!IsSlashCommand(line)) return std::nullopt;
    try {
      return RunSlashCommand(line, Setting(true));
    } catch (const std::exception&) {
      return DescribeCurrentException();
    }
  }

  // A message that came too late for a turn is the next turn. After a Ctrl-C, which asks for quiet,
  // it goes back to the prompt.
  void AnswerUnsent() {
    while (!typed_.unsent.empty()) {
      Typed::Message message = std::move(typed_.unsent.front());
      typed_.unsent.pop_front();
      if (!message.attachments.empty()) std::swap(typed_.attachments, message.attachments);
      if (cancelled_) {
        typed_.draft += (typed_.draft.empty() ? "" : "\n") + message.text;
        continue;
      }
      WriteOutput(STDERR_FILENO, "\n" + Indent(Escape(message.text), "> "));
      Turn(message.text, true);
      if (typed_.attachments.empty()) typed_.attachments = std::move(message.attachments);
    }
  }

  // If the chat has a sandbox's own agent, "@word" is plain text unless an actor has that name.
  void Turn(const std::string& message, bool can_ask) {
    const rpc::Mention mention = rpc::ReadMention(message);
    const bool mentions =
        !mention.name.empty() && (!has_sandbox_ || std::ranges::count(Actors(), mention.name) > 0);
    if (mentions) actor_ = mention.name;
    if (has_sandbox_ && !mentions) return OwnTurn(message, can_ask);
    if (actor_.empty()) {
      all_completed_ = false;
      return Notify("start the message with @NAME. `splox-node actor list` shows the actors.");
    }
    if (mentions && mention.rest.empty()) return;
    Sending sending{mentions ? mention.rest : message};
    sending.prepare = [&](RunView& view) {
      if (!can_ask) view.ShowUserMessages();
    };
    sending.follow = [&](rpc::Run::Client run, RunView& view, FollowOptions options) {
      FollowAsking(kj::mv(run), view, std::move(options), can_ask);
    };
    const Answered answered =
        SendToActor(connection_, GetActor(connection_, actor_), sending, arguments_);
    all_completed_ &= answered == Answered::kCompleted;
    cancelled_ = answered == Answered::kCancelled;
  }

  void FollowAsking(rpc::Run::Client run, RunView& view, FollowOptions options, bool can_ask) {
    if (!can_ask) return Follow(connection_, run, view, std::move(options));
    FollowSteering(connection_, run, view, std::move(options), typed_,
                   [this](const std::string& line) { return TakeCommandInTurn(line); });
  }

  void OwnTurn(const std::string& message, bool can_ask) {
    RunView view(ChooseFormat(arguments_), arguments_.Text("--chat"));
    const std::string model = arguments_.Text("--provider") + "/" + arguments_.Text("--model");
    view.ShowAsTurn(std::exchange(last_model_, model) != model || turns_.empty());
    Attachments attachments = std::exchange(typed_.attachments, {});
    if (!can_ask) view.ShowUserMessages();
    const auto follow = [&] {
      FollowAsking(StartRun(sandbox_, arguments_, message, attachments), view, {}, can_ask);
    };
    all_completed_ &= Conclude(view, follow) == 0;
    cancelled_ = view.cancelled();
    if (!view.started() && typed_.attachments.empty()) typed_.attachments = std::move(attachments);
    if (view.started()) {
      turns_.push_back(view.spent().total);
      arguments_.Set("--chat", {view.chat()});
    }
    if (!view.completed()) CheckSandbox();
  }

  Arguments arguments_;
  Typed typed_;
  Connection& connection_;
  std::string actor_;  // The last one addressed.
  std::string last_model_;
  std::vector<rpc::Spending> turns_;  // What each turn of the sandbox's own agent has used.
  rpc::Sandbox::Client sandbox_ = nullptr;
  bool has_sandbox_ = false;
  bool is_named_ = false;
  bool cancelled_ = false;
  bool all_completed_ = true;
};

}  // namespace

int Converse(const Arguments& arguments) {
  if (arguments.Has("ACTOR")) RefuseRunOptions(arguments);
  SandboxChoice choice(arguments);
  arguments.Count("--token-budget");  // Bad usage is refused now, and not at every turn.
  arguments.Number("--budget");
  CheckRunLimits(arguments);
  Chat chat(arguments, choice);
  KJ_DEFER(chat.SayHowToContinue());
  return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) ? chat.AtTerminal() : chat.FromPipe();
}

}  // namespace splox::cli
