// Builds one span. Its ids are derived from stored facts, so sending it twice does no harm.
#pragma once

#include <string>
#include <string_view>

#include "gateway/otlp.pb.h"

namespace splox::gateway::traces {

// Each id is named by a run and the number of one of its events. A tool call's span is named by the
// reply that makes the call, and by the call's id.
std::string TraceId(std::string_view run, uint64_t event);
std::string SpanId(std::string_view run, uint64_t event, std::string_view call = "");

using Attributes = google::protobuf::RepeatedPtrField<otlp::KeyValue>;

// Does nothing if `text` is empty.
void AddText(Attributes& attributes, const char* key, std::string_view text);

struct SpanBuilder {
  // `operation` is a gen_ai.operation.name, and `subject` the agent, model or tool.
  SpanBuilder(const char* operation, std::string_view subject);

  void Text(const char* key, std::string_view text) {
    AddText(*span.mutable_attributes(), key, text);
  }
  void Integer(const char* key, int64_t number) { Add(key).set_int_value(number); }
  void Number(const char* key, double number) { Add(key).set_double_value(number); }
  void ListOfOne(const char* key, const char* text);

  // In milliseconds since 1970.
  void Times(int64_t start, int64_t end);

  void Error(std::string_view type, std::string message);

  otlp::AnyValue& Add(const char* key);

  otlp::Span span;
};

}  // namespace splox::gateway::traces
