// Sends requests from one node of the fleet to another.
#pragma once

#include "gateway/fleet/streams.h"

namespace splox::gateway::fleet {

std::string SubjectOfNode(const std::string& node);

// The question's head has "op". Throws the node's refusal, or Unanswered.
asio::awaitable<Json> AskNode(Streams& streams, std::string node, Record question,
                              Duration patience);

// Like AskNode, but returns null if the node does not answer soon.
asio::awaitable<Json> TryNode(Streams& streams, std::string node, Json question);

}  // namespace splox::gateway::fleet
