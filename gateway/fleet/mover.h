// Moves the fleet's named sandboxes from one node to another, by export and import.
#pragma once

#include "gateway/fleet/streams.h"

namespace splox::gateway::fleet {

class Mover {
 public:
  Mover(Streams& streams, rpc::Node::Client node, std::string name)
      : streams_(streams), node_(kj::mv(node)), name_(std::move(name)) {}

  // Gives a list of {"sandbox", "to", "error"}.
  asio::awaitable<Json> MoveAll();

  // Runs on the receiving node, and answers the ops "import.begin", "import.data" and "import.end".
  asio::awaitable<void> Receive(Record question);

 private:
  asio::awaitable<Json> Move(std::string sandbox, Record place);
  asio::awaitable<void> Send(rpc::Sandbox::Client sandbox, std::string name, std::string target);

  Streams& streams_;
  rpc::Node::Client node_;
  const std::string name_;
  std::map<std::string, std::pair<rpc::SandboxImport::Client, rpc::ByteSink::Client>> imports_;
  size_t moves_ = 0;
};

}  // namespace splox::gateway::fleet
