#include "cli/runs/transcript.h"

#include <utility>

#include "base/quantities.h"
#include "cli/runs/edit_diff.h"
#include "cli/runs/event_fields.h"
#include "cli/runs/tool_text.h"
#include "cli/runs/usage_text.h"

namespace splox::cli {
namespace {

using event_fields::At, event_fields::Number, event_fields::Text;

// Where a line cannot be redrawn, an unfinished one is printed once in this many pieces of output.
constexpr uint64_t kPiecesBetweenDrawings = 50;

// A line that has wrapped could not be erased whole.
constexpr std::string_view kNoWrapping = "\x1b[?7l", kWrapping = "\x1b[?7h";

// Whether a call with this result may have changed a file of the sandbox.
bool MayHaveWritten(const Json& result) {
  constexpr std::string_view kReadingTools[] = {"compute_read_file", "compute_view", "compute_glob",
                                                "compute_grep",      "repo_log",     "repo_show"};
  constexpr std::string_view kRefusals[] = {"unknown_tool", "invalid_arguments", "denied"};
  return std::ranges::count(kReadingTools, Text(At(result, "name"))) == 0 &&
         std::ranges::count(kRefusals, Text(At(At(result, "error"), "kind"))) == 0;
}

}  // namespace

std::string Transcript::Show(const Json& event) {
  using Handler = void (Transcript::*)(const Json&);
  static constexpr std::pair<rpc::EventType, Handler> kByType[] = {
      {rpc::EventType::kRunStarted, &Transcript::OnStarted},
      {rpc::EventType::kMessageSent, &Transcript::OnSent},
      {rpc::EventType::kMessageTaken, &Transcript::OnTaken},
      {rpc::EventType::kAgentStarted, &Transcript::OnSubAgent},
      {rpc::EventType::kApprovalRequested, &Transcript::OnApprovalRequested},
      {rpc::EventType::kApprovalDecided, &Transcript::OnApprovalDecided},
      {rpc::EventType::kRunAgent, &Transcript::OnAgent},
      {rpc::EventType::kTextDelta, &Transcript::OnText},
      {rpc::EventType::kReasoningDelta, &Transcript::OnReasoning},
      {rpc::EventType::kOutputDelta, &Transcript::OnOutput},
      {rpc::EventType::kModelRetry, &Transcript::OnRetry},
      {rpc::EventType::kModelSwitched, &Transcript::OnSwitched},
      {rpc::EventType::kModelSettingDropped, &Transcript::OnSettingDropped},
      {rpc::EventType::kHookCalled, &Transcript::OnHook},
      {rpc::EventType::kHookFallback, &Transcript::OnFallback},
      {rpc::EventType::kRunWaiting, &Transcript::OnWaiting},
      {rpc::EventType::kAgentSpawned, &Transcript::OnSpawned},
      {rpc::EventType::kTasks, &Transcript::OnTasks},
      {rpc::EventType::kLog, &Transcript::OnLog},
      {rpc::EventType::kArtifact, &Transcript::OnArtifact},
      {rpc::EventType::kCheckpointFailed, &Transcript::OnCheckpointFailed},
      {rpc::EventType::kRunRewound, &Transcript::OnRewound},
      {rpc::EventType::kRunFinished, &Transcript::OnFinished},
  };
  static constexpr std::pair<rpc::MessageRole, Handler> kByRole[] = {
      {rpc::MessageRole::kSummary, &Transcript::OnSummary},
      {rpc::MessageRole::kThinking, &Transcript::OnThinking},
      {rpc::MessageRole::kUser, &Transcript::OnUser},
      {rpc::MessageRole::kAssistant, &Transcript::OnAssistant},
      {rpc::MessageRole::kTool, &Transcript::OnToolResult},
      {rpc::MessageRole::kEdit, &Transcript::OnEdit},
  };
  const auto handle = [&](const auto& handlers, auto wanted) {
    for (const auto& [kind, handler] : handlers) {
      if (kind == wanted) (this->*handler)(event);
    }
  };
  const rpc::EventType type = event_fields::TypeOf(event);
  if (type == rpc::EventType::kMessage) {
    handle(kByRole, event_fields::RoleOf(event));
  } else {
    handle(kByType, type);
  }
  return std::exchange(out_, "");
}

std::unique_ptr<Transcript> Transcript::ForChild() const {
  auto child = std::make_unique<Transcript>(colour_);
  child->is_child_ = true;
  child->shows_chat = false;
  return child;
}

std::string Transcript::Ending(const std::string& failure) const {
  if (!failure.empty()) return Paint(kYellow, OneLine("Cannot be shown: " + failure)) + '\n';
  return ending_.empty() ? Paint(kDim, "Still at work") + '\n' : ending_;
}

void Transcript::OnStarted(const Json& event) {
  has_checkpoints_ = At(event, "checkpoints") == true;
  if (At(event, "resumed") != true) return;
  EndBlock();
  Begin(Block::kNote);
  Write(Paint(kYellow, "Resumed.") + '\n');
}

void Transcript::OnUser(const Json& event) {
  if (event.contains("from")) {
    Note(kDim, "The model is told:");
    return Write(Paint(kDim, Excerpt(Text(At(event, "text")))));
  }
  if (event.contains("sent")) {
    return Note(kDim, "The model reads: " + OneLine(Text(At(event, "text")), kLineWidth));
  }
  if (is_child_) {
    return Write(Paint(kBold, "> " + OneLine(Text(At(event, "text")), kLineWidth)) + '\n');
  }
  if (shows_user) {
    Begin(Block::kText);
    Write(Paint(kBold, Indent(Escape(Text(At(event, "text"))), "> ")));
  }
  ListAttachments(event);
  if (shows_user) EndBlock();
}

void Transcript::OnSent(const Json& event) {
  unread_.insert(Text(At(event, "id")));
  Begin(Block::kNote);
  Write(Paint(kBold, Indent(Escape(Text(At(event, "text"))), "> ")));
  ListAttachments(event);
}

void Transcript::OnTaken(const Json& event) {
  unread_.erase(Text(At(event, "id")));
  if (At(event, "rejected").is_null()) return;
  Note(kYellow, "guard.on_input has dropped a message: " + Text(At(event, "rejected")));
}

void Transcript::ListAttachments(const Json& event) {
  for (const Json& file : At(event, "attachments")) {
    EndLine();
    Write(Paint(kDim, OneLine("Attached " + Text(At(file, "path")) + " · " +
                              FormatSize(Number(At(file, "bytes"))))) +
          '\n');
  }
}

void Transcript::OnSummary(const Json&) {
  Begin(Block::kNote);
  Write(Paint(kDim, "The earlier messages were summarised, to save room.") + '\n');
}

void Transcript::OnThinking(const Json& event) {
  Begin(Block::kReasoning);
  Write(Paint(
      kDim, OneLine("Thinking · " + Text(At(event, "provider")) + "/" + Text(At(event, "model"))) +
                '\n' + Indent(Escape(Text(At(event, "text"))), "    ")));
  EndBlock();
}

void Transcript::OnSubAgent(const Json& event) {
  Begin(Block::kTools);
  Write("    ┌ " + numbers_[Text(At(event, "call"))] +
        Paint(kBold, OneLine(Text(At(event, "agent")), kLineWidth)) +
        Paint(kDim, OneLine(" · " + Text(At(event, "child")))) + '\n');
}

// The arguments are shown whole, since they are what is being approved.
void Transcript::OnApprovalRequested(const Json& event) {
  const std::string which = OneLine(Text(At(event, "run")) + " " + Text(At(event, "approval")));
  Begin(Block::kTools);
  Write(Paint(kYellow, "? " + OneLine(Text(At(event, "tool")) +
                                      " waits for approval: " + Text(At(event, "reason")))) +
        '\n');
  Write(Indent(Escape(DescribeArguments(At(event, "arguments"))), "    "));
  Write(Paint(kDim, "    splox-node runs approve " + which + "   (or deny)") + '\n');
}

void Transcript::OnApprovalDecided(const Json& event) {
  Begin(Block::kTools);
  if (At(event, "approved") == true) Write(Paint(kGreen, "    approved") + '\n');
}

void Transcript::OnAgent(const Json& event) {
  if (!shows_agent) return;
  Begin(Block::kNote);
  // A script ignores the name of the agent's model, so that name would mislead.
  const bool is_scripted = At(event, "scripted") == true;
  const std::string model =
      OneLine(Text(At(event, "provider")) + (is_scripted ? "" : "/" + Text(At(event, "model"))));
  if (is_child_) {
    return Write(Paint(kDim, model) + Paint(kYellow, is_scripted ? " · scripted" : "") + '\n');
  }
  Write(Paint(kBold, OneLine(Text(At(event, "agent")))) + Paint(kDim, " · " + model) + '\n');
  if (is_scripted) {
    Write(Paint(kYellow, "Scripted model: its replies come from a file. The tool calls are real.") +
          '\n');
  }
}

void Transcript::OnText(const Json& event) {
  const std::string text = Text(At(event, "text"));
  streamed_ += text;
  Stream(Block::kText, "", text);
}

void Transcript::OnReasoning(const Json& event) {
  Stream(Block::kReasoning, kDim, Text(At(event, "text")));
}

void Transcript::OnAssistant(const Json& event) {
  const std::string text = Text(At(event, "text"));
  // The node skips deltas for a follower that lags. After a gap, the text is shown again whole.
  if (!text.starts_with(streamed_)) {
    streamed_.clear();
    EndBlock();
  }
  Stream(Block::kText, "", std::string_view(text).substr(streamed_.size()));
  streamed_.clear();
  EndLine();
  if (At(event, "finish") == "token_limit") {
    Write(Paint(kYellow, "The reply was cut off at the model's token limit.") + '\n');
  }
  EndBlock();

  numbers_.clear();
  calls_.clear();
  live_calls_.clear();
  const Json& calls = At(event, "calls");
  for (const Json& call : calls) {
    // The results follow all the calls of a reply, so a number ties each result to its call.
    const std::string number =
        calls.size() > 1 ? "[" + std::to_string(numbers_.size() + 1) + "] " : "";
    numbers_[Text(At(call, "id"))] = number;
    calls_[Text(At(call, "id"))] = call;
    Begin(Block::kTools);
    Write(Paint(kCyan, "→ " + number + OneLine(Text(At(call, "name")), kLineWidth)) + " " +
          OneLine(DescribeArguments(At(call, "arguments")), kLineWidth) + '\n');
  }
}

void Transcript::OnOutput(const Json& event) {
  const std::string id = Text(At(event, "call")), margin = "    " + numbers_[id] + "┆ ";
  LiveCall& call = live_calls_[id];
  call.has_ended = At(event, "last") == true;
  std::vector<std::string> lines =
      call.lines.Take(Number(At(event, "piece")), Text(At(event, "text")));
  const std::string unfinished = call.lines.Unfinished();
  const bool is_overdue =
      !colour_ && lines.empty() && ++call.pieces_since_line >= kPiecesBetweenDrawings;
  if (!unfinished.empty() && (call.has_ended || is_overdue)) lines.push_back(unfinished);
  if (!lines.empty()) call.pieces_since_line = 0;

  if (is_redrawable_) {
    Write(std::string(kEraseLine));
    mid_line_ = false;
  }
  Begin(Block::kTools);
  for (const std::string& line : lines) Write(Paint(kDim, margin + line) + '\n');
  if (!colour_ || call.has_ended || unfinished.empty()) return;
  Write(std::string(kNoWrapping) + Paint(kDim, margin + unfinished) + std::string(kWrapping));
  mid_line_ = is_redrawable_ = true;
}

void Transcript::OnToolResult(const Json& event) {
  const Outcome outcome = DescribeOutcome(event);
  const bool is_step = has_checkpoints_ && event.contains("step");
  may_have_changes_ |= is_step && MayHaveWritten(event);
  Begin(Block::kTools);
  Write(Paint(outcome.colour, "← " + numbers_[Text(At(event, "id"))] + OneLine(outcome.label)) +
        Paint(kDim, " · " + FormatDuration(Number(At(event, "duration_ms"))) +
                        (is_step ? OneLine(" · step " + Text(At(event, "step"))) : "")) +
        '\n');
  const std::string diff = DiffOfCall(calls_[Text(At(event, "id"))], At(event, "result"));
  if (!diff.empty()) return Write(Indent(colour_ ? ColouredDiff(diff) : diff, "    "));
  const bool was_shown = outcome.is_output && live_calls_[Text(At(event, "id"))].has_ended;
  if (!was_shown) Write(Paint(kDim, Excerpt(outcome.body)));
}

void Transcript::OnRetry(const Json& event) {
  Begin(Block::kNote);
  Write(Paint(kYellow, OneLine("Retrying the model in " +
                               FormatDuration(Number(At(event, "delay_ms"))) + " (attempt " +
                               Text(At(event, "attempt")) + "): " + Text(At(event, "reason")))) +
        '\n');
  if (!streamed_.empty()) Write(Paint(kYellow, "The unfinished reply above is void.") + '\n');
  streamed_.clear();
}

void Transcript::OnSettingDropped(const Json& event) {
  const std::string setting = Text(At(event, "setting"));
  const std::string what = event.contains("instead")
                               ? " is sent " + Text(At(event, "instead")) + " for " + setting
                               : " is not sent " + setting;
  Note(kYellow, Text(At(event, "model")) + what + ": " + Text(At(event, "reason")));
}

void Transcript::OnSwitched(const Json& event) {
  Note(kYellow, "errors.on has switched the run to " + Text(At(event, "provider")) + "/" +
                    Text(At(event, "model")) + ".");
}

// A hook's failure shows in its consequences, but only this note tells of an answer that was
// ignored.
void Transcript::OnHook(const Json& event) {
  const std::string hook = Text(At(event, "hook"));
  if (At(event, "decision") == "malformed") {
    Note(kYellow, "The answer of " + hook + " was not used: " + Text(At(event, "error")));
  } else if (At(event, "decision") == "done") {
    Note(kDim, hook + " has ended the run: " + Text(At(event, "reason")));
  }
}

void Transcript::OnFallback(const Json& event) {
  Note(kYellow, Text(At(event, "hook")) + " failed, so its answer of " +
                    FormatDuration(Number(At(event, "age_ms"))) + " ago is used:");
  Write(Paint(kYellow, Excerpt(Text(At(event, "error")))));
}

void Transcript::OnEdit(const Json& event) {
  if (At(event, "from") == "node") return Note(kDim, Text(At(event, "reason")));
  Note(kDim, At(event, "expands") == true
                 ? "A hook has put back the messages that were summarised."
                 : "A hook has dropped " + Counted(Number(At(event, "drops")), "message") +
                       " from what the model is given.");
}

void Transcript::OnWaiting(const Json& event) {
  std::string operations;
  for (const Json& operation : At(event, "operations")) operations += " " + Text(operation);
  Note(kYellow, "Waiting up to " + FormatDuration(Number(At(event, "seconds")) * 1000) +
                    " for what is still running:" + operations);
}

void Transcript::OnSpawned(const Json& event) {
  Begin(Block::kTools);
  Write(Paint(kDim, "    " + OneLine(Text(At(event, "agent")) + " works on in the background · " +
                                     Text(At(event, "child")))) +
        '\n');
}

void Transcript::OnTasks(const Json& event) {
  Begin(Block::kTools);
  Write(Paint(kBold, "    " + OneLine(Text(At(event, "board")), kLineWidth)) + '\n');
  for (const Json& row : At(event, "rows")) {
    Write(Paint(kDim, "    - " + OneLine(DescribeArguments(row), kLineWidth)) + '\n');
  }
}

void Transcript::OnLog(const Json& event) {
  Begin(Block::kTools);
  Write(Paint(kDim, Indent(Escape(Text(At(event, "text"))), "    log: ")));
}

void Transcript::OnArtifact(const Json& event) {
  artifacts_ += "Artifact " + Paint(kBold, OneLine(Text(At(event, "name")), kLineWidth)) +
                Paint(kDim, OneLine(" · " + FormatSize(Number(At(event, "bytes"))) +
                                    " · save it with: splox-node artifact get " +
                                    ShellWord(Text(At(event, "artifact"))))) +
                '\n';
}

void Transcript::OnCheckpointFailed(const Json& event) {
  Begin(Block::kNote);
  Write(Paint(kYellow, OneLine("Step " + Text(At(event, "step")) +
                               " has no checkpoint: " + Text(At(event, "reason")))) +
        '\n');
}

void Transcript::OnRewound(const Json& event) {
  Begin(Block::kNote);
  Write(Paint(kYellow, OneLine("Rewound to step " + Text(At(event, "step")) + " of " +
                               Text(At(event, "from")) + ".")) +
        '\n');
}

void Transcript::OnFinished(const Json& event) {
  const std::string status = Text(At(event, "status"));
  std::string facts = " · " + Counted(Number(At(event, "iterations")), "iteration");
  const auto own = rpc::Spending::Parse(Text(At(event, "usage")));
  const std::string total = Text(At(event, "total_usage"));  // An older run lacks it.
  const std::string usage =
      UsageText(rpc::RunSpending{own, total.empty() ? own : rpc::Spending::Parse(total)});
  if (!usage.empty()) facts += " · " + usage;
  if (const std::string chat = Text(At(event, "chat")); shows_chat && !chat.empty()) {
    facts += std::string(" · continue with ") + (is_of_fleet ? "--fleet " : "") + "--chat " +
             ShellWord(chat);
  }
  EndBlock();
  Begin(Block::kNote);
  Write(artifacts_);
  if (!unread_.empty()) {
    Write(Paint(kYellow, "The model has not read " + Counted(unread_.size(), "message") +
                             " yet, and will when the chat goes on.") +
          '\n');
  }
  if (may_have_changes_ && At(event, "changed") != false && shows_chat && !is_of_fleet) {
    Write(Paint(kDim, OneLine("See any changes: splox-node runs diff " + Text(At(event, "run")))) +
          '\n');
  }
  const std::string_view colour = status == "completed" ? kGreen : kRed;
  ending_ = Paint(colour, "Run " + OneLine(status == "max_iterations" ? "reached " + status
                                           : status == "timed_out"    ? "timed out"
                                                                      : status)) +
            Paint(kDim, OneLine(facts)) + '\n';
  Write(is_child_ ? Paint(kRed, Excerpt(Text(At(At(event, "error"), "message")))) : ending_);
}

void Transcript::Note(std::string_view colour, const std::string& line) {
  Begin(Block::kNote);
  Write(Paint(colour, OneLine(line)) + '\n');
}

void Transcript::Stream(Block block, std::string_view colour, std::string_view text) {
  if (text.empty()) return;
  if (block_ != block) Begin(block);
  out_ += Paint(colour, Escape(text));
  mid_line_ = !text.ends_with('\n');
}

// A blank line separates blocks of different kinds.
void Transcript::Begin(Block block) {
  EndLine();
  if (block_ != block && block_ != Block::kNone && !is_child_) out_ += '\n';
  block_ = block;
}

void Transcript::EndBlock() {
  EndLine();
  if (block_ != Block::kNone) block_ = Block::kEnded;
}

void Transcript::EndLine() {
  is_redrawable_ = false;
  if (std::exchange(mid_line_, false)) out_ += '\n';
}

void Transcript::Write(const std::string& lines) { out_ += lines; }

std::string Transcript::Paint(std::string_view colour, const std::string& text) const {
  if (!colour_ || colour.empty() || text.empty()) return text;
  return "\x1b[" + std::string(colour) + "m" + text + std::string(kPlainAgain);
}

}  // namespace splox::cli
