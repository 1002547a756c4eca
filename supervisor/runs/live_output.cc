#include "supervisor/runs/live_output.h"

#include "base/json_text.h"
#include "base/text.h"
#include "rpc/run_event.h"

namespace splox {
namespace {

// Only a run of overlapping copies of a secret makes a redactor hold this much.
constexpr size_t kMostHeldOutput = 256 << 10;

}  // namespace

void LiveOutput::Take(const jail::OutputReport& report) {
  has_reports_ = true;
  TakePiece(out_, report.out());
  TakePiece(err_, report.err());
}

void LiveOutput::Finish() {
  if (!has_reports_) return;
  Show(out_, out_.redactor.Finish(run_.secrets()));
  Show(err_, err_.redactor.Finish(run_.secrets()), true);
}

void LiveOutput::TakePiece(Stream& stream, const jail::OutputReport::Piece& piece) {
  if (piece.follows_gap() || stream.redactor.held_bytes() > kMostHeldOutput) {
    stream.redactor.Skip(run_.secrets());
    ++next_piece_;  // A missing number tells followers of the gap.
  }
  Show(stream, stream.redactor.Take(run_.secrets(), piece.text()));
}

void LiveOutput::Show(const Stream& stream, std::string_view text, bool is_last) {
  if (text.empty() && !is_last) return;
  run_.events()->Show(
      rpc::EncodeEvent(rpc::EventType::kOutputDelta, {{"call", EncodeJsonString(call_)},
                                                      {"piece", std::to_string(next_piece_++)},
                                                      {"stream", EncodeJsonString(stream.name)},
                                                      {"text", EncodeJsonString(WithoutNuls(text))},
                                                      {"last", is_last ? "true" : "false"}}));
}

}  // namespace splox
