#include "cli/chat/steering.h"

#include <strings.h>

#include <set>

#include "base/ascii.h"
#include "cli/chat/draft_line.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

bool Means(const std::string& answer, const char* letter, const char* word) {
  return strcasecmp(answer.c_str(), letter) == 0 || strcasecmp(answer.c_str(), word) == 0;
}

class Steering {
 public:
  Steering(Connection& connection, rpc::Run::Client run, RunView& view, Typed& typed,
           const CommandDuringTurn& command)
      : connection_(connection),
        run_(kj::mv(run)),
        view_(view),
        typed_(typed),
        command_(command),
        line_(
            connection, typed.draft, [this](const std::string& line) { Enter(line); },
            [this] { UpdateQuestion(); }) {}

  void Follow(FollowOptions options) {
    options.before_output = [this](std::string_view text) { return line_.BeginOutput(text); };
    options.after_event = [this] {
      line_.EndOutput();
      UpdateQuestion();
    };
    options.before_exit = [] { RawMode::RestoreTerminal(); };
    KJ_DEFER(Finish());
    cli::Follow(connection_, run_, view_, std::move(options));
  }

 private:
  void Finish() {
    if (!asked_.empty()) line_.Ask("");
    line_.Close();
    typed_.draft = line_.draft();
    connection_.Wait(calls_);
  }

  void Enter(const std::string& line) {
    if (!asked_.empty()) return Decide(Trimmed(line));
    if (IsBlank(line)) return;
    if (const std::optional<std::string> answer = command_(line)) return line_.Say(*answer);
    Typed::Message message{line, std::exchange(typed_.attachments, {})};
    auto request = run_.sendRequest();
    request.setMessage(AsText(line));
    message.attachments.WriteTo(request);
    Track(request.send().ignoreResult().catch_(
        [this, message = std::move(message)](kj::Exception&&) mutable {
          line_.Say("This turn did not take your message, so it is kept for the next.");
          typed_.unsent.push_back(std::move(message));
        }));
  }

  // Asks about the first waiting call, and withdraws a question that was answered elsewhere.
  void UpdateQuestion() {
    const auto is_open = [this](auto& approval) { return !answered_.contains(approval.id); };
    const auto first = std::ranges::find_if(view_.approvals(), is_open);
    const bool has_open = first != view_.approvals().end();
    if (!asked_.empty() && (!has_open || first->id != asked_)) {
      asked_.clear();
      line_.Ask("");
    }
    if (!has_open || !asked_.empty()) return;
    // What was typed before the question is no answer to it, so the question waits for that line.
    line_.ReadTyped();
    if (!line_.draft().empty()) return;
    asked_ = first->id;
    line_.Ask(OneLine("Allow " + first->tool + " (" + asked_ + ")?") +
              " [y, N, or a reason to deny] ");
  }

  void Decide(const std::string& answer) {
    const bool approve = Means(answer, "y", "yes");
    auto request = run_.decideRequest();
    request.setApproval(asked_);
    request.setApprove(approve);
    if (!approve && !Means(answer, "n", "no")) request.setReason(answer);
    answered_.insert(std::exchange(asked_, ""));
    Track(request.send().ignoreResult().catch_([this](kj::Exception&& error) {
      line_.Say(std::string("The answer was not taken: ") + error.getDescription().cStr());
    }));
  }

  void Track(kj::Promise<void> call) {
    calls_ = calls_.then([call = kj::mv(call)]() mutable { return kj::mv(call); })
                 .eagerlyEvaluate(nullptr);
  }

  Connection& connection_;
  rpc::Run::Client run_;
  RunView& view_;
  Typed& typed_;
  const CommandDuringTurn& command_;
  std::string asked_;
  std::set<std::string> answered_;
  DraftLine line_;
  kj::Promise<void> calls_ = kj::READY_NOW;  // Resolves once every call so far has its answer.
};

}  // namespace

void FollowSteering(Connection& connection, rpc::Run::Client run, RunView& view,
                    FollowOptions options, Typed& typed, const CommandDuringTurn& command) {
  Steering(connection, kj::mv(run), view, typed, command).Follow(std::move(options));
}

}  // namespace splox::cli
