#include "cli/chat/approver.h"

#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include "base/ascii.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

bool Means(const std::string& answer, const char* letter, const char* word) {
  return strcasecmp(answer.c_str(), letter) == 0 || strcasecmp(answer.c_str(), word) == 0;
}

}  // namespace

void Approver::Update(const std::vector<RunView::Approval>& waiting) {
  const std::string first = waiting.empty() ? "" : waiting[0].id;
  if (first == asked_) return;
  asked_ = first;
  question_ = nullptr;
  if (first.empty()) return;
  tcflush(STDIN_FILENO, TCIFLUSH);  // What was typed before the question is no answer to it.
  WriteOutput(STDERR_FILENO, OneLine("Allow " + waiting[0].tool + " (" + first +
                                     ")? [y, N, or a reason to deny] "));
  question_ =
      answers_.Read()
          .then([this](std::optional<std::string> answer) {
            return Decide(Trimmed(answer.value_or("")));
          })
          .eagerlyEvaluate([](kj::Exception&& error) {
            Notify(std::string("the answer was not taken: ") + error.getDescription().cStr());
          });
}

kj::Promise<void> Approver::Decide(const std::string& answer) {
  const bool approve = Means(answer, "y", "yes");
  auto request = run_.decideRequest();
  request.setApproval(asked_);
  request.setApprove(approve);
  if (!approve && !Means(answer, "n", "no")) request.setReason(answer);
  return request.send().ignoreResult();
}

}  // namespace splox::cli
