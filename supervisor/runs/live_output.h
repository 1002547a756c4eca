// Shows the output of a model's tool call to the run's followers, while the call is in progress.
#pragma once

#include "jail/protocol/frames.pb.h"
#include "supervisor/runs/run.h"
#include "supervisor/tenants/stream_redactor.h"

namespace splox {

// Turns a worker's reports into output.delta events, which rpc/node.capnp describes.
class LiveOutput {
 public:
  // `run` is an agent's run, and `call` the id that its model gave the call.
  LiveOutput(Run& run, std::string call) : run_(run), call_(std::move(call)) {}

  void Take(const jail::OutputReport& report);

  // Shows what was held back, and that no more follows. Does nothing if there was no report.
  void Finish();

 private:
  struct Stream {
    const char* name;
    StreamRedactor redactor;
  };

  void TakePiece(Stream& stream, const jail::OutputReport::Piece& piece);
  void Show(const Stream& stream, std::string_view text, bool is_last = false);

  Run& run_;
  std::string call_;
  Stream out_{"stdout"};
  Stream err_{"stderr"};
  uint64_t next_piece_ = 0;
  bool has_reports_ = false;
};

}  // namespace splox
