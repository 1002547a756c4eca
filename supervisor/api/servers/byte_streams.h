// Moves bytes between the pipes of a sandbox's process and a client's sinks.
#pragma once

#include <optional>

#include "jail/host/pipe_reader.h"
#include "rpc/sink_writer.h"

namespace splox {

// A sink that writes to `pipe`. Its `end` writes one byte to `confirmation`, if that is given.
rpc::ByteSink::Client ServeInput(EventLoop& loop, Fd pipe, Fd confirmation = {});

// Reads the pipe only as fast as the sink takes it.
class OutputPump {
 public:
  OutputPump(EventLoop& loop, Fd pipe, rpc::ByteSink::Client sink)
      : loop_(loop), pipe_(loop, std::move(pipe)), sink_(kj::mv(sink)) {}

  jail::PipeReader& pipe() { return pipe_; }

  // How many bytes have been read from the pipe and passed on.
  uint64_t passed_on() const { return passed_on_; }

  // Ends with what the pipe held when the command ended, whatever background processes add.
  Task<void> Pump(kj::ForkedPromise<void>& command_ended);

  // Set this before `command_ended` resolves if the worker relays the output, and closes the pipe
  // after it.
  bool reads_to_the_end = false;

 private:
  Task<void> AskForPipe();
  kj::Promise<void> Send(size_t size);
  kj::Promise<void> Splice(size_t size);

  EventLoop& loop_;
  jail::PipeReader pipe_;
  rpc::ByteSink::Client sink_;
  rpc::SinkWriter writer_;
  std::optional<size_t> left_;
  size_t sent_ = 0;
  uint64_t passed_on_ = 0;
  Fd direct_;
  std::optional<kj::UnixEventPort::FdObserver> direct_observer_;
};

}  // namespace splox
