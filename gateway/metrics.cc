#include "gateway/metrics.h"

#include <array>

#include "rpc/spending.h"

namespace splox::gateway {
namespace {

// In the order of SandboxInfo.State.
constexpr std::array kStateLabels{"starting", "running", "stopping", "stopped", "paused"};

std::string EscapedLabel(kj::StringPtr value) {
  std::string escaped;
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return escaped;
}

class Exposition {
 public:
  Exposition& Begin(const char* name, const char* type, const char* help) {
    name_ = std::string("splox_") + name;
    text += kj::str("# HELP ", name_, " ", help, "\n# TYPE ", name_, " ", type, "\n").cStr();
    return *this;
  }

  template <typename Number>
  void Add(Number value) {
    text += kj::str(name_, " ", value, "\n").cStr();
  }

  template <typename Number>
  void Add(rpc::UsageGroup::Reader group, Number value) {
    text += kj::str(name_, "{tenant=\"", EscapedLabel(group.getTenant()), "\",provider=\"",
                    EscapedLabel(group.getProvider()), "\",model=\"",
                    EscapedLabel(group.getModel()), "\"} ", value, "\n")
                .cStr();
  }

  // The label's value is a name or a number, and so needs no escapes.
  template <typename Label, typename Number>
  void Add(const char* label, const Label& label_value, Number value) {
    text += kj::str(name_, "{", label, "=\"", label_value, "\"} ", value, "\n").cStr();
  }

  std::string text;

 private:
  std::string name_;
};

void ExposeNode(rpc::NodeStatus::Reader status, Exposition& out) {
  const auto capacity = status.getCapacity();
  out.Begin("node_info", "gauge", "The node's version.").Add("version", status.getVersion(), 1);
  out.Begin("node_start_time_seconds", "gauge", "When the supervisor started.")
      .Add(status.getStartedAt() / 1000);
  out.Begin("node_draining", "gauge", "1 while it refuses new work.")
      .Add(capacity.getDraining() ? 1 : 0);
  out.Begin("store_free_bytes", "gauge", "Free in the node's store.").Add(capacity.getFreeBytes());
  out.Begin("store_reserve_bytes", "gauge", "What new work needs free.")
      .Add(capacity.getReserveBytes());
  out.Begin("runs", "gauge", "Agent runs in progress.").Add(status.getRuns());
  out.Begin("pooled_sandboxes", "gauge", "Ready in the warm pool.").Add(status.getPooled());
  out.Begin("promised_memory_bytes", "gauge", "The sum of the memory limits.")
      .Add(capacity.getMemoryBytes());
  out.Begin("promised_disk_bytes", "gauge", "The sum of the disk sizes.")
      .Add(capacity.getDiskBytes());
}

void ExposeTurns(rpc::NodeStatus::Reader status, Exposition& out) {
  out.Begin("longest_turn_seconds", "gauge", "The event loop's longest turn since the start.")
      .Add(static_cast<double>(status.getLongestTurnMicroseconds()) / 1e6);
  out.Begin("recent_turn_seconds", "gauge", "Its longest turn in the last one to two minutes.")
      .Add(static_cast<double>(status.getRecentTurnMicroseconds()) / 1e6);
}

void ExposeTraces(rpc::TraceStatus::Reader traces, Exposition& out) {
  out.Begin("trace_waiting_runs", "gauge", "Runs whose traces are not sent yet, up to 1000.")
      .Add(traces.getWaitingRuns());
  out.Begin("trace_spans_total", "counter", "Spans since the supervisor started.");
  out.Add("outcome", "sent", traces.getSentSpans());
  out.Add("outcome", "refused", traces.getRefusedSpans());
}

void ExposeSandboxes(capnp::List<rpc::SandboxInfo>::Reader sandboxes, Exposition& out) {
  std::array<uint32_t, kStateLabels.size()> counts{};
  for (const auto info : sandboxes) ++counts.at(static_cast<size_t>(info.getState()));
  out.Begin("sandboxes", "gauge", "Named and ephemeral sandboxes.");
  for (size_t i = 0; i < counts.size(); ++i) out.Add("state", kStateLabels[i], counts[i]);

  // Ephemeral sandboxes are left out, because each would leave a time series behind.
  const auto each = [&](auto read) {
    for (const auto info : sandboxes) {
      if (info.hasUsage() && !info.getEphemeral()) out.Add("sandbox", info.getName(), read(info));
    }
  };
  out.Begin("sandbox_cpu_seconds_total", "counter", "Processor time since it started.");
  each([](auto info) { return static_cast<double>(info.getUsage().getCpuMicroseconds()) / 1e6; });
  out.Begin("sandbox_memory_bytes", "gauge", "Memory in use.");
  each([](auto info) { return info.getUsage().getMemoryBytes(); });
  out.Begin("sandbox_memory_limit_bytes", "gauge", "Its memory limit.");
  each([](auto info) { return info.getSpec().getMemoryBytes(); });
  out.Begin("sandbox_processes", "gauge", "Processes and threads.");
  each([](auto info) { return info.getUsage().getProcesses(); });
}

void ExposeModelUsage(capnp::List<rpc::UsageGroup>::Reader groups, Exposition& out) {
  const auto count = [&](const char* name, const char* help, int64_t rpc::Spending::*member) {
    out.Begin(name, "counter", help);
    for (const auto group : groups) out.Add(group, rpc::Spending::Read(group.getUsage()).*member);
  };
  count("model_requests_total", "Requests that models have answered.", &rpc::Spending::requests);
  count("model_unpriced_requests_total", "Those whose price is unknown.",
        &rpc::Spending::unpriced_requests);
  count("model_input_tokens_total", "Input tokens, with those of the cache.",
        &rpc::Spending::input_tokens);
  count("model_output_tokens_total", "Output tokens.", &rpc::Spending::output_tokens);
  count("model_cache_read_tokens_total", "Input tokens read from the cache.",
        &rpc::Spending::cache_read_tokens);
  count("model_cache_write_tokens_total", "Input tokens written to the cache.",
        &rpc::Spending::cache_write_tokens);
  out.Begin("model_cost_dollars_total", "counter", "The cost of the requests with a known price.");
  for (const auto group : groups) {
    const auto usage = group.getUsage();
    if (!rpc::Spending::Read(usage).is_cost_unknown()) out.Add(group, usage.getCost());
  }
}

}  // namespace

asio::awaitable<void> AnswerHealth(Exchange& exchange, Key& any) {
  const auto answer = co_await exchange.Await(any.node.statusRequest().send());
  const auto capacity = answer.getStatus().getCapacity();
  const std::string state = capacity.getDraining() ? "draining\n"
                            : capacity.getFreeBytes() < capacity.getReserveBytes()
                                ? "store is low\n"
                                : "ok\n";
  const int status = state == "ok\n" ? 200 : 503;
  co_await exchange.Reply(status, "text/plain", state);
}

asio::awaitable<void> AnswerMetrics(Exchange& exchange, Key& key, const HttpServer& server) {
  auto list = key.node.listSandboxesRequest();
  list.setWithUsage(true);
  const auto listed = co_await exchange.Await(list.send());
  const auto answer = co_await exchange.Await(key.node.statusRequest().send());
  const auto spent = co_await exchange.Await(key.node.usageCountersRequest().send());
  Exposition out;
  ExposeNode(answer.getStatus(), out);
  ExposeSandboxes(listed.getSandboxes(), out);
  ExposeModelUsage(spent.getGroups(), out);
  if (key.tenant.empty()) {
    ExposeTurns(answer.getStatus(), out);
    if (answer.getStatus().hasTraces()) ExposeTraces(answer.getStatus().getTraces(), out);
    out.Begin("http_connections", "gauge", "Open connections.").Add(server.connections.size());
    out.Begin("http_responses_total", "counter", "Responses since the gateway started.");
    for (const auto& [status, count] : server.responses) out.Add("status", status, count);
  }
  co_await exchange.Reply(200, "text/plain; version=0.0.4; charset=utf-8", out.text);
}

}  // namespace splox::gateway
