// Lets the person in a chat approve or deny tool calls.
#pragma once

#include "cli/chat/line_reader.h"
#include "cli/runs/run_view.h"

namespace splox::cli {

// Asks at the terminal about the calls that a hook holds for approval, one at a time.
class Approver {
 public:
  Approver(Connection& connection, rpc::Run::Client run)
      : answers_(connection), run_(std::move(run)) {}

  // Asks about the first waiting call, and withdraws a question that was answered elsewhere.
  void Update(const std::vector<RunView::Approval>& waiting);

 private:
  kj::Promise<void> Decide(const std::string& answer);

  LineReader answers_;
  rpc::Run::Client run_;
  std::string asked_;
  kj::Promise<void> question_ = nullptr;
};

}  // namespace splox::cli
