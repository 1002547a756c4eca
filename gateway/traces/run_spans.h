// Turns the stored events of a run into spans, by OpenTelemetry's conventions for generative AI.
// docs/guides/export-traces.md lists the spans and their attributes.
#pragma once

#include <functional>
#include <vector>

#include "gateway/traces/content.h"
#include "gateway/traces/span.h"
#include "rpc/gateway.capnp.h"

namespace splox::gateway::traces {

// Takes the events from one run.started to the next run.finished, so a resumed run needs another.
// It keeps only what the spans that are still open need.
class RunSpans {
 public:
  // Without `has_content`, no span gets any text that a person, a model or a tool has written.
  RunSpans(rpc::EndedRun::Reader run, bool has_content, std::function<void(otlp::Span)> on_span);

  void Take(std::string_view json);
  bool has_ended() const { return has_ended_; }

 private:
  struct OpenCall {
    std::string id;
    std::string name;
    std::string arguments;
    int64_t child_began_at = 0;  // Zero unless the call has started an agent.
  };

  void OnMessage(const exact::Json& event);
  void OnReply(const exact::Json& event);
  void OnResult(const exact::Json& event);
  void OnFailedRequest(const exact::Json& event);
  void OnFinished(const exact::Json& event);

  SpanBuilder BeginRequest(const exact::Json& event, const exact::Json& choice);
  SpanBuilder BeginAnsweredRequest(const exact::Json& event, std::string_view purpose);
  void Count(SpanBuilder& built, const exact::Json& usage);
  SpanBuilder BeginCall(const OpenCall& call);
  void EndOpenCalls(const std::string& status, int64_t time);
  void Emit(SpanBuilder built);

  // The text if spans may have content, and otherwise none.
  std::string IfContent(const exact::Json& value) const;

  const std::string run_, tenant_, trace_id_, span_id_, parent_id_;
  const bool has_content_;
  const std::function<void(otlp::Span)> on_span_;

  exact::Json started_, agent_;  // The run.started and the first run.agent.
  exact::Json used_;       // A model.used waits for the next event, which may say that it failed.
  int64_t last_time_ = 0;  // Of the latest event.
  int64_t last_step_time_ = 0;  // Of the latest message.
  uint64_t reply_ = 0;          // The number of the event that made `calls_`.
  std::vector<OpenCall> calls_;
  exact::Json usage_ = exact::Json::object();  // The sum of the tokens so far.
  MessageList task_, since_reply_;
  bool has_task_ = false;
  bool has_ended_ = false;
};

}  // namespace splox::gateway::traces
