#include "loop/http/sse.h"

#include <algorithm>
#include <utility>

namespace splox::loop {

std::vector<SseEvent> SseParser::Feed(std::string_view bytes) {
  std::vector<SseEvent> events;
  while (!bytes.empty()) {
    if (std::exchange(after_cr_, false) && bytes.front() == '\n') bytes.remove_prefix(1);
    const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
    line_.append(bytes.begin(), end);
    if (end == bytes.end()) break;
    after_cr_ = *end == '\r';
    TakeLine(line_, events);
    line_.clear();
    bytes = {end + 1, bytes.end()};
  }
  return events;
}

void SseParser::TakeLine(std::string_view line, std::vector<SseEvent>& events) {
  constexpr std::string_view kBom = "\xef\xbb\xbf";
  if (std::exchange(first_line_, false) && line.starts_with(kBom)) line.remove_prefix(kBom.size());
  if (line.empty()) {
    SseEvent event = std::exchange(event_, {});
    if (event.data.empty()) return;
    event.data.pop_back();
    events.push_back(std::move(event));
    return;
  }
  const std::string_view field = line.substr(0, line.find(':'));
  std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (field == "event") event_.type = value;
  if (field == "data") event_.data.append(value).push_back('\n');
}

}  // namespace splox::loop
