// Starts the Python process of a tool host, and exchanges frames with it. A *lane* is a socket that
// carries one request at a time. The process gets another lane whenever all are busy.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "jail/host/command.h"
#include "jail/host/pipe_reader.h"
#include "toolhost/tool.h"

namespace splox::toolhost {

// One process, from its start to its death. docs/internals/protocols.md describes the protocol.
class HostInterpreter {
 public:
  using Output = std::function<void(std::string_view)>;

  HostInterpreter(jail::Jail& jail, const std::vector<std::string>& env, Output output);

  // Returns the reply's frame, or else a `crashed` or `timeout` error. Dropping the promise leaves
  // a lane unusable, so either Kill the process or let the promise finish. `request` is sent before
  // this function returns.
  //
  // `call` is the request's "id", if it has one. At the time limit such a request is stopped, and
  // for any other the process is killed.
  Task<ToolResult> Exchange(std::string_view request, double timeout_seconds, uint64_t call = 0);

  // Has the host end the request with that id, and kills a host that does not answer it soon.
  void Stop(uint64_t call);

  // The requests in progress fail with `why` as their message.
  void Kill(const std::string& why);

  bool alive() const { return death_.empty(); }

 private:
  struct Lane {
    Lane(EventLoop& loop, Fd socket) : stream(loop, std::move(socket)) {}

    jail::FrameStream stream;
    bool busy = false;
    uint64_t call = 0;  // The id of the lane's request, until that is answered or told to stop.
    kj::Promise<void> insisting = nullptr;
  };

  Lane* FindFreeLane();
  Task<void> InsistOnStop(bool is_first_lane);
  Task<void> Watch();
  Task<void> RelayOutput();
  bool RelayAvailableOutput();

  kj::Own<jail::Jail> jail_;
  EventLoop& loop_;
  Output output_;
  std::list<Lane> lanes_;
  Fd control_;
  std::optional<jail::PipeReader> pipe_;
  std::optional<jail::Command> command_;
  std::string unrelayed_;  // The start of a UTF-8 character whose rest has not arrived.
  std::string death_;
  bool never_started_ = false;
  kj::Promise<void> relaying_ = nullptr;
  kj::Canceler watching_;
  kj::ForkedPromise<void> ended_ = nullptr;
};

}  // namespace splox::toolhost
