// Formats a run's events, for a person or as lines of JSON.
#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rpc/spending.h"

namespace splox::cli {

class Transcript;

class RunView {
 public:
  enum class Format : uint8_t { kPlain, kColour, kJson };

  // `chat` is the one that the user asked for, if any.
  RunView(Format format, const std::string& chat);
  ~RunView();

  // Also prints the user's message, for a reader who did not write it.
  void ShowUserMessages();

  // Formats the run as a turn of `chat`, which names the agent only once and prints its own advice
  // on how to continue.
  void ShowAsTurn(bool first);

  // Adapts the advice on how to continue to a run of the fleet.
  void ShowAsOfFleet(bool is_of_fleet);

  // What to print for an event.
  std::string Show(std::string_view event);

  // If the last event started a child run, EnterChild returns its id. Show then takes the child's
  // events, and draws them as a branch until LeaveChild. LeaveChild returns what to print, which
  // includes `failure` if the events were cut short.
  std::string EnterChild();
  std::string LeaveChild(const std::string& failure);

  // What to print when no more events will come although the run has not finished: it was refused,
  // or the node was lost.
  std::string Abandon(const std::string& reason);

  bool finished() const { return !status_.empty(); }
  const std::string& status() const { return status_; }
  const rpc::RunSpending& spent() const { return spent_; }
  bool completed() const { return status_ == "completed"; }
  bool cancelled() const { return status_ == "cancelled"; }
  bool started() const { return !run_.empty(); }
  uint64_t next_seq() const { return next_seq_; }
  const std::string& chat() const { return chat_; }

  struct Approval {
    std::string id;
    std::string tool;
    std::string run;
  };

  // The approvals that are still pending, oldest first.
  const std::vector<Approval>& approvals() const { return approvals_; }

  // Why the run failed. Empty if it did not.
  const std::string& error() const { return error_; }

 private:
  struct Branch {
    std::string run;
    std::unique_ptr<Transcript> transcript;
  };

  // Returns false for a duplicate. An approval also appears in the events of the runs above the one
  // that asks.
  bool NoteApproval(const nlohmann::ordered_json& event);
  void NoteProgress(const nlohmann::ordered_json& parsed);
  std::string InBranch(std::string_view text);

  std::unique_ptr<Transcript> transcript_;  // Null for JSON.
  std::vector<Branch> branches_;            // From a child of the run downwards.
  std::string started_child_;
  bool mid_line_ = false;  // In a branch.
  std::set<std::string> noted_approvals_;
  bool started_ = false;
  uint64_t next_seq_ = 0;  // After its last run.finished.
  std::string run_;
  std::string chat_;
  std::string status_;
  std::string error_;
  std::vector<Approval> approvals_;

  // What has been seen so far, for Abandon.
  uint64_t iterations_ = 0;
  rpc::RunSpending spent_;
};

}  // namespace splox::cli
