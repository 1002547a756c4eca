// Prints a run's events as they arrive.
#pragma once

#include <functional>

#include "cli/node/connection.h"
#include "cli/runs/run_view.h"

namespace splox::cli {

struct FollowOptions {
  uint64_t from = 0;
  bool wait = true;
  bool owns_run = true;  // The first Ctrl-C cancels the run, and only a second one exits.
  std::function<void()> after_event = [] {};  // Called after each event is printed.
  // Returns what to write in place of an event's text. `after_event` follows the write.
  std::function<std::string(std::string_view)> before_output = [](std::string_view text) {
    return std::string(text);
  };
  std::function<void()> before_exit = [] {};  // Called before a second Ctrl-C ends the process.
};

// Returns when the events end.
void Follow(Connection& connection, rpc::Run::Client run, RunView& view,
            FollowOptions options = {});

RunView::Format ChooseFormat(const Arguments& arguments);

// 0 for a completed run, 124 for one that timed out, as for `exec`, and otherwise 1.
int ExitStatusOfRun(std::string_view status);

// Calls `follow`, ends the view even if that fails, and returns the command's exit status.
int Conclude(RunView& view, const std::function<void()>& follow);

}  // namespace splox::cli
