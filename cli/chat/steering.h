// Follows a turn of `chat` at a terminal. What the person types meanwhile is sent to the run, or
// answers the question about a call that waits for approval.
#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "cli/runs/attachments.h"
#include "cli/runs/follow.h"

namespace splox::cli {

// What a person has typed and the node has not taken. It is kept from one turn to the next.
struct Typed {
  struct Message {
    std::string text;
    Attachments attachments;
  };

  std::string draft;
  Attachments attachments;     // For the next message.
  std::deque<Message> unsent;  // Messages that a run refused, as it does once it has ended.
};

// Returns what to tell the person if the line was a command, and nothing if it is a message.
using CommandDuringTurn = std::function<std::optional<std::string>(const std::string& line)>;

void FollowSteering(Connection& connection, rpc::Run::Client run, RunView& view,
                    FollowOptions options, Typed& typed, const CommandDuringTurn& command);

}  // namespace splox::cli
