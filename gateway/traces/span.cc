#include "gateway/traces/span.h"

#include <algorithm>

#include "gateway/http/encodings.h"

namespace splox::gateway::traces {
namespace {

constexpr size_t kTraceIdBytes = 16, kSpanIdBytes = 8;
constexpr uint64_t kNanosecondsInMillisecond = 1'000'000;

std::string HashOfPlace(std::string_view run, uint64_t event, std::string_view call) {
  return Sha256(std::string(run).append("/" + std::to_string(event) + "/").append(call));
}

}  // namespace

std::string TraceId(std::string_view run, uint64_t event) {
  return HashOfPlace(run, event, "").substr(kSpanIdBytes, kTraceIdBytes);
}

std::string SpanId(std::string_view run, uint64_t event, std::string_view call) {
  return HashOfPlace(run, event, call).substr(0, kSpanIdBytes);
}

void AddText(Attributes& attributes, const char* key, std::string_view text) {
  if (text.empty()) return;
  otlp::KeyValue& attribute = *attributes.Add();
  attribute.set_key(key);
  attribute.mutable_value()->set_string_value(std::string(text));
}

SpanBuilder::SpanBuilder(const char* operation, std::string_view subject) {
  span.set_name(std::string(operation).append(subject.empty() ? "" : " ").append(subject));
  span.set_kind(otlp::Span::INTERNAL);
  Text("gen_ai.operation.name", operation);
}

void SpanBuilder::ListOfOne(const char* key, const char* text) {
  Add(key).mutable_array_value()->add_values()->set_string_value(text);
}

void SpanBuilder::Times(int64_t start, int64_t end) {
  span.set_start_time_unix_nano(start * kNanosecondsInMillisecond);
  span.set_end_time_unix_nano(std::max(start, end) * kNanosecondsInMillisecond);
}

void SpanBuilder::Error(std::string_view type, std::string message) {
  Text("error.type", type);
  span.mutable_status()->set_code(otlp::Span::Status::ERROR);
  span.mutable_status()->set_message(std::move(message));
}

otlp::AnyValue& SpanBuilder::Add(const char* key) {
  otlp::KeyValue& attribute = *span.add_attributes();
  attribute.set_key(key);
  return *attribute.mutable_value();
}

}  // namespace splox::gateway::traces
