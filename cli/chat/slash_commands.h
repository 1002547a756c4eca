// The commands that a person can give in `chat`, such as /help.
#pragma once

#include <span>
#include <string>

#include "cli/node/connection.h"
#include "cli/runs/attachments.h"
#include "rpc/spending.h"

namespace splox::cli {

// Whether the line starts with a slash and a word that stands alone. So a path is no command.
bool IsSlashCommand(std::string_view line);

// What the commands read and change.
struct ChatSetting {
  Connection& connection;
  Arguments& arguments;      // Its --chat, --provider and --model are those of the next turn.
  Attachments& attachments;  // For the next message.
  std::span<const rpc::Spending> turns;  // What each turn has used, with its sub-agents.
  bool has_own_agent;                    // False in a chat with actors only.
  bool is_in_turn;
};

// Returns what to print. Throws for an unknown command, and for one that fails.
std::string RunSlashCommand(const std::string& line, const ChatSetting& chat);

}  // namespace splox::cli
