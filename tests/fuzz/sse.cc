// A provider's or MCP server's event stream.
#include "loop/http/sse.h"

#include <sstream>

#include "tests/fuzz/target.h"

namespace splox::fuzz {
namespace {

using Events = std::vector<loop::SseEvent>;

Events Parse(const std::vector<std::string_view>& pieces) {
  loop::SseParser parser;
  Events events;
  size_t fed = 0;
  for (const std::string_view piece : pieces) {
    for (loop::SseEvent& event : parser.Feed(piece)) events.push_back(std::move(event));
    fed += piece.size();
    Expect(parser.pending() <= fed, "no more is held than has come");
  }
  for (loop::SseEvent& event : parser.Finish()) events.push_back(std::move(event));
  Expect(parser.pending() == 0, "nothing is held after the end");
  return events;
}

std::string Encode(const Events& events, std::string_view line_end) {
  std::string stream;
  for (const auto& [type, data] : events) {
    stream.append("event: ").append(type).append(line_end);
    std::istringstream lines(data + '\n');
    for (std::string line; std::getline(lines, line);) {
      stream.append("data: ").append(line).append(line_end);
    }
    stream.append(": a comment").append(line_end).append(line_end);
  }
  return stream;
}

}  // namespace

void TestInput(std::string_view input) {
  const Events events = Parse({input});
  Expect(Parse(Pieces(input)) == events, "the events are the same however the bytes are split");
  for (const std::string_view line_end : {"\n", "\r", "\r\n"}) {
    const std::string stream = Encode(events, line_end);
    Expect(Parse(Pieces(stream)) == events, "events that are sent again arrive unchanged");
  }
}

}  // namespace splox::fuzz
