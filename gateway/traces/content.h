// Writes a run's messages, arguments and results as the values of a span's attributes. The forms
// are those of OpenTelemetry's conventions for generative AI.
#pragma once

#include <string>

#include "base/exact_json.h"

namespace splox::gateway::traces {

// Cuts a long text, since collectors refuse large spans.
std::string CutContent(std::string text);

// A string as it is, and any other value as JSON. Either may be cut.
std::string ContentText(const exact::Json& value);

// The result of a tool's message without the data of its pictures, or else its error.
std::string ResultText(const exact::Json& event);

// Collects the JSON of gen_ai.input.messages or gen_ai.output.messages.
class MessageList {
 public:
  // `event` is a message of a run. Once the list is large, further messages are left out.
  void Add(const exact::Json& event, const char* finish_reason = nullptr);

  // Returns the list's JSON, or empty text if it has no message, and starts a new list.
  std::string Take();

 private:
  std::string items_;
};

}  // namespace splox::gateway::traces
