// The standard streams of one command, as its worker holds them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "guest/init/capture.h"
#include "guest/init/output_feed.h"
#include "guest/init/pipe_relay.h"
#include "guest/init/terminal.h"
#include "guest/sessions/backlog.h"

namespace splox::jail {

struct Streams {
  // For a command whose output the worker collects. Reports of it go to `supervisor`.
  static Streams Captured(const Exec& exec, int null, int supervisor);

  // For a command whose streams the supervisor has attached to its request.
  static Streams Attached(const Exec& exec, std::vector<Fd> attached, int null);

  // Waits for `events`. Meanwhile it relays the terminal or the pipes, or reports the output.
  bool Poll(std::vector<pollfd>& events);

  // Call it when the command has ended. Later output is not passed on.
  void EndRelays();

  // Passes on the rest of the output: as much as there is room for, or with `waits` all of it.
  void FlushRelays(bool waits);

  std::vector<int> numbered;      // As the command gets them.
  std::vector<Fd> given;          // Those of them that are the worker's to close.
  std::vector<Fd> outputs;        // The read ends of its output pipes.
  std::vector<Capture> captures;  // One for each output, if the worker is the reader.
  Backlog backlog;                // The captured output, in case a slow command becomes a job.
  std::optional<OutputFeed> feed;
  std::unique_ptr<Terminal> terminal;
  std::vector<PipeRelay> relays;  // That of the input comes first.
  bool relays_input = false;
};

}  // namespace splox::jail
