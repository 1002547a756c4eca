// Splits a text/event-stream into events, wherever its chunks happen to end.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace splox::loop {

struct SseEvent {
  std::string type;  // Empty if the event names none.
  std::string data;

  bool operator==(const SseEvent&) const = default;
};

class SseParser {
 public:
  // The events that `bytes` complete.
  std::vector<SseEvent> Feed(std::string_view bytes);

  // The last event of a stream that ends without a blank line.
  std::vector<SseEvent> Finish() { return Feed("\n\n\n"); }

  // Bytes held for an event that is not complete yet.
  size_t pending() const { return line_.size() + event_.data.size(); }

 private:
  void TakeLine(std::string_view line, std::vector<SseEvent>& events);

  std::string line_;
  SseEvent event_;
  bool first_line_ = true;
  bool after_cr_ = false;
};

}  // namespace splox::loop
