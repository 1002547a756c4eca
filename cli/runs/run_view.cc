#include "cli/runs/run_view.h"

#include <utility>

#include "cli/runs/event_fields.h"
#include "cli/runs/transcript.h"
#include "rpc/run_event.h"

namespace splox::cli {
namespace {

using event_fields::At, event_fields::Number, event_fields::RoleOf, event_fields::Text,
    event_fields::TypeOf;

constexpr std::string_view kRail = "    │ ";
constexpr std::string_view kRailEnd = "    └ ";

}  // namespace

RunView::RunView(Format format, const std::string& chat) : chat_(chat) {
  if (format != Format::kJson)
    transcript_ = std::make_unique<Transcript>(format == Format::kColour);
}

RunView::~RunView() = default;

void RunView::ShowUserMessages() {
  if (transcript_) transcript_->shows_user = true;
}

void RunView::ShowAsOfFleet(bool is_of_fleet) {
  if (transcript_) transcript_->is_of_fleet = is_of_fleet;
}

void RunView::ShowAsTurn(bool first) {
  if (!transcript_) return;
  transcript_->shows_agent = first;
  transcript_->shows_chat = false;
}

std::string RunView::Show(std::string_view event) {
  const Json parsed = Json::parse(event, nullptr, false);
  if (!NoteApproval(parsed) && transcript_) return "";
  if (transcript_ && TypeOf(parsed) == rpc::EventType::kAgentStarted) {
    started_child_ = Text(At(parsed, "child"));
  }
  if (!branches_.empty()) return InBranch(branches_.back().transcript->Show(parsed));
  NoteProgress(parsed);
  spent_.Add(event);
  return transcript_ ? transcript_->Show(parsed) : Escape(event) + '\n';
}

std::string RunView::EnterChild() {
  if (!started_child_.empty()) branches_.push_back({started_child_, transcript_->ForChild()});
  return std::exchange(started_child_, "");
}

std::string RunView::LeaveChild(const std::string& failure) {
  const Branch left = std::move(branches_.back());
  branches_.pop_back();
  std::erase_if(approvals_, [&](const Approval& each) { return each.run == left.run; });
  const std::string line_end = std::exchange(mid_line_, false) ? "\n" : "";
  return line_end + InBranch(std::string(kRailEnd) + left.transcript->Ending(failure));
}

std::string RunView::InBranch(std::string_view text) {
  std::string out;
  if (text.starts_with(kEraseLine)) {
    out = kEraseLine;
    text.remove_prefix(kEraseLine.size());
    mid_line_ = false;
  }
  while (!text.empty()) {
    const bool is_unseen = text.starts_with(kPlainAgain);
    const size_t size =
        is_unseen ? kPlainAgain.size() : std::min(text.find('\n'), text.size() - 1) + 1;
    if (!is_unseen) {
      for (size_t i = 0; !mid_line_ && i < branches_.size(); ++i) out += kRail;
      mid_line_ = text[size - 1] != '\n';
    }
    out += text.substr(0, size);
    text.remove_prefix(size);
  }
  return out;
}

bool RunView::NoteApproval(const Json& event) {
  const rpc::EventType type = TypeOf(event);
  if (type != rpc::EventType::kApprovalRequested && type != rpc::EventType::kApprovalDecided)
    return true;
  const std::string id = Text(At(event, "approval"));
  if (!noted_approvals_.insert(rpc::NameOf(type) + id).second) return false;
  if (type == rpc::EventType::kApprovalRequested) {
    approvals_.push_back({id, Text(At(event, "tool")), Text(At(event, "run"))});
  } else {
    std::erase_if(approvals_, [&](const Approval& each) { return each.id == id; });
  }
  return true;
}

void RunView::NoteProgress(const Json& parsed) {
  if (TypeOf(parsed) == rpc::EventType::kMessage) {
    iterations_ += RoleOf(parsed) == rpc::MessageRole::kAssistant;
  } else if (TypeOf(parsed) == rpc::EventType::kRunStarted) {
    started_ = true;
    status_.clear();
    error_.clear();
    run_ = Text(At(parsed, "run"));
    chat_ = Text(At(parsed, "chat"));
  } else if (TypeOf(parsed) == rpc::EventType::kRunFinished &&
             (!started_ || Text(At(parsed, "run")) == run_)) {
    status_ = Text(At(parsed, "status"));
    next_seq_ = Number(At(parsed, "seq")) + 1;
    approvals_.clear();
    error_ = Text(At(At(parsed, "error"), "message"));
  }
}

std::string RunView::Abandon(const std::string& reason) {
  const bool refused = !started_;
  std::string out;
  while (!branches_.empty()) out += LeaveChild(reason);
  if (refused) {
    out = Show(DumpJson({{"type", rpc::NameOf(rpc::EventType::kRunStarted)},
                         {"run", nullptr},
                         {"chat", OrNull(chat_)},
                         {"node", nullptr}}));
  }
  out += Show(DumpJson({{"type", rpc::NameOf(rpc::EventType::kRunFinished)},
                        {"run", OrNull(run_)},
                        {"chat", OrNull(chat_)},
                        {"status", refused ? "failed" : "interrupted"},
                        {"text", ""},
                        {"iterations", iterations_},
                        {"usage", Json::parse(spent_.own.ToJsonText())},
                        {"total_usage", Json::parse(spent_.total.ToJsonText())},
                        {"error", {{"message", reason}}}}));
  return refused && transcript_ ? "" : out;
}

}  // namespace splox::cli
