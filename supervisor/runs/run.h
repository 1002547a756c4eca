// A run, and what it holds while it lasts: its tool host, its events and its calls in progress.
#pragma once

#include <memory>
#include <optional>

#include "supervisor/runs/event_log.h"
#include "supervisor/runs/inbox.h"
#include "supervisor/runs/open_calls.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

struct CallTerms {
  double timeout_seconds;  // For the tool to keep, if it has a time limit at all.
  std::string model_call;  // The id that the run's model gave the call, if it made it.
};

// A tool of one run, which is not in its sandbox.
struct AddedTool {
  Tool tool;
  std::function<kj::Promise<ToolResult>(const std::string& arguments, const CallTerms&)> call;
};

// How hooks and calls reach the loop that drives an agent's run.
struct LoopLink {
  std::function<kj::Promise<std::string>(const std::string& request)> ask;  // Null until it begins.
  std::set<std::string> tools;  // Those that the agent may call.
  uint64_t hook_tokens = 0;     // What t.llm has spent, which counts in the run's token budget.
};

// A method's call that runs in the process which waits for the agent.
struct MethodCall {
  kj::Own<kj::PromiseFulfiller<ToolResult>> returned;
  kj::Canceler started;  // What the method has asked of the node, and still waits for.
};

struct Approval;
struct CodeAgents;
class Service;

// A scope for tool calls: an agent's answer to one message, or a standing run.
class Run {
 public:
  // With `events` it is an agent's run. `config` is the node's.
  Run(const Config& config, std::shared_ptr<Sandbox> sandbox, std::string id,
      std::unique_ptr<EventLog> events = nullptr, std::shared_ptr<Run> parent = nullptr);

  const std::string& id() const { return id_; }
  const Config& config() const { return config_; }
  Sandbox& sandbox() { return *sandbox_; }
  Secrets& secrets() const { return sandbox_->grants().secrets; }
  const std::string& token() const { return token_; }
  bool ended() const { return why_ended_.has_value(); }

  // It ended because its sandbox fell asleep.
  bool slept() const { return slept_; }

  // Null for a standing run.
  EventLog* events() { return events_.get(); }

  Inbox& inbox() { return inbox_; }

  // Null without a harness. Use it only in work that is tied to the run.
  toolhost::ToolHost* tool_host() { return tool_host_.get(); }

  // What hooks are told of where the loop stands, as JSON.
  const std::string& turn() const { return turn_; }
  void SetTurn(std::string_view turn);

  // For what goes to the run's holder. An agent's run passes that on to a model, so gets no secret.
  std::string Outgoing(std::string text) const;
  std::string OutgoingJson(std::string json, JsonPlace place) const;

  // Null unless it is a sub-agent's.
  Run* parent() { return parent_.get(); }

  // For one that code still waits for after the parent has ended.
  void LeaveParent();

  void AddTool(rpc::Tool::Reader tool, decltype(AddedTool::call) call);
  void SetTool(AddedTool tool);  // In place of any of its name.
  const AddedTool* FindAddedTool(const std::string& name) const;

  // Those that wait, its sub-agents' included. See approvals.h.
  std::list<Approval*>& approvals() { return approvals_; }

  // Starts work that is cancelled when the run ends.
  template <typename T, typename Work>
  kj::Promise<T> Tie(Work work) {
    if (ended()) Fail(*why_ended_);
    return tied_.wrap<T>(kj::Promise<T>(work()).attach(sandbox_->Hold()));
  }

  // The same for a call from code. A script in the background outlives the run that started it, so
  // End may spare such calls. The run is then *lingering*: it keeps its tool host and services, and
  // takes the further calls that those make, until the last call has returned.
  template <typename T, typename Work>
  kj::Promise<T> TieLoosely(Work work) {
    if (ended() && !is_lingering_) Fail(*why_ended_);
    ++loose_calls_;
    auto counted = kj::defer([this] {
      if (--loose_calls_ == 0 && is_lingering_) Release();
    });
    return loosely_tied_.wrap<T>(kj::Promise<T>(work()).attach(sandbox_->Hold(), kj::mv(counted)));
  }
  bool is_lingering() const { return is_lingering_; }

  // Cancels what is tied to it, and ends its tool host. Never call it from tied work. Calling it
  // again ends a lingering run's calls.
  void End(const std::string& why, bool spares_loose_calls = false);

  std::string standing_name;
  bool has_checkpoints = false;
  std::string overrides;  // Its request's, until the loop has asked for its own agent.
  std::map<std::string, std::shared_ptr<Service>> services;  // By package.
  OpenCalls open_calls;
  LoopLink loop;
  uint32_t depth = 0;   // How many runs are above it.
  std::string spawner;  // The run whose code started it without waiting, and which it may outlive.
  uint64_t children = 0;                            // Started so far.
  std::shared_ptr<CodeAgents> from_code;            // Null if its agent is one of a program.
  std::map<std::string, MethodCall*> method_calls;  // In progress, by id.

 private:
  void Release();
  void LogOutput(std::string_view text);

  const Config& config_;
  std::shared_ptr<Sandbox> sandbox_;
  std::string id_;
  std::shared_ptr<Run> parent_;
  std::map<std::string, AddedTool> added_tools_;
  std::list<Approval*> approvals_;
  std::unique_ptr<EventLog> events_;
  Inbox inbox_;
  std::unique_ptr<toolhost::ToolHost> tool_host_;
  std::string token_;
  std::string turn_;
  std::string unlogged_;  // It may be the start of a secret.
  size_t logged_bytes_ = 0;
  std::optional<std::string> why_ended_;
  bool slept_ = false;
  bool is_lingering_ = false;
  size_t loose_calls_ = 0;
  kj::Canceler loosely_tied_;
  kj::Canceler tied_;
};

}  // namespace splox
