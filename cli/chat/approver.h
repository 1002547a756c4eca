#pragma once

#include "cli/chat/line_reader.h"
#include "cli/runs/run_view.h"

namespace splox::cli {

// Asks the person at the terminal about the calls that a hook has parked, one at a time.
class Approver {
 public:
  Approver(Connection& connection, rpc::Run::Client run)
      : answers_(connection), run_(std::move(run)) {}

  // Asks about the first that waits, and withdraws a question that has been settled elsewhere.
  void Update(const std::vector<RunView::Approval>& waiting);

 private:
  kj::Promise<void> Decide(const std::string& answer);

  LineReader answers_;
  rpc::Run::Client run_;
  std::string asked_;
  kj::Promise<void> question_ = nullptr;
};

}  // namespace splox::cli
