// A run, and what it holds while it lasts: its tool host, its events and its calls in progress.
#pragma once

#include <memory>
#include <optional>

#include "supervisor/runs/budgets.h"
#include "supervisor/runs/event_log.h"
#include "supervisor/runs/inbox.h"
#include "supervisor/runs/open_calls.h"
#include "supervisor/runs/sandbox_changes.h"
#include "supervisor/runs/sent_messages.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {

struct CallTerms {
  double timeout_seconds;  // The time limit, which the tool itself enforces if it has one at all.
  std::string model_call;  // The id that the run's model gave the call, if it made it.
};

// A tool that exists for only one run and is implemented outside its sandbox, such as a sub-agent.
struct AddedTool {
  Tool tool;
  std::function<kj::Promise<ToolResult>(const std::string& arguments, const CallTerms&)> call;
};

// How hooks and calls reach the loop that drives an agent's run.
struct LoopLink {
  // This is null until the loop has begun.
  std::function<kj::Promise<std::string>(const std::string& request)> ask;
  std::set<std::string> tools;  // The names of the tools that the agent may call.
  std::string budget_refusal;   // Why a budget has refused a hook's t.llm, if one has.
};

// A method's call that runs in the process which waits for the agent.
struct MethodCall {
  kj::Own<kj::PromiseFulfiller<ToolResult>> returned;
  kj::Canceler started;  // What the method has asked of the node, and still waits for.
};

// As in RunRequest. Zero means no limit.
struct RunLimits {
  double timeout_seconds = 0;
  uint32_t max_iterations = 0;
};

struct Approval;
struct CodeAgents;
class Service;

// A scope for tool calls. An *agent's run* is an agent's answer to one message. A *standing run*
// has no agent and no events, and serves the calls that clients and scripts make directly.
class Run {
 public:
  // The run is an agent's run if it has `events`. `config` is the node's config.
  Run(const Config& config, std::shared_ptr<Sandbox> sandbox, std::string id,
      std::unique_ptr<EventLog> events = nullptr, std::shared_ptr<Run> parent = nullptr);

  const std::string& id() const { return id_; }
  const Config& config() const { return config_; }
  Sandbox& sandbox() { return *sandbox_; }
  Secrets& secrets() const { return sandbox_->grants().secrets; }
  const std::string& token() const { return token_; }
  bool ended() const { return why_ended_.has_value(); }

  // Whether the run ended because its sandbox fell asleep.
  bool slept() const { return slept_; }

  // Null for a standing run.
  EventLog* events() { return events_.get(); }

  Inbox& inbox() { return inbox_; }
  SentMessages& sent() { return sent_; }

  // Null without a harness. Use it only in work that is tied to the run.
  toolhost::ToolHost* tool_host() { return tool_host_.get(); }

  // What hooks are told of where the loop stands, as JSON.
  const std::string& turn() const { return turn_; }
  void SetTurn(std::string_view turn);

  // These two prepare text for the client that holds the run. In an agent's run the text goes on to
  // a model, so secrets are redacted.
  std::string Outgoing(std::string text) const;
  std::string OutgoingJson(std::string json, JsonPlace place) const;

  // Returns null unless this is a sub-agent's run.
  Run* parent() { return parent_.get(); }

  // Detaches a run from a parent that has ended, because code still waits for its answer.
  void LeaveParent();

  void AddTool(rpc::Tool::Reader tool, decltype(AddedTool::call) call);
  void SetTool(AddedTool tool);  // Replaces any tool of the same name.
  const AddedTool* FindAddedTool(const std::string& name) const;

  // The approvals that this run and its sub-agents wait for. See approvals.h.
  std::list<Approval*>& approvals() { return approvals_; }

  // Starts work that is *tied* to the run, which means that it is cancelled when the run ends.
  template <typename T, typename Work>
  kj::Promise<T> Tie(Work work) {
    if (ended()) Fail(*why_ended_);
    return tied_.wrap<T>(kj::Promise<T>(work()).attach(sandbox_->Hold()));
  }

  // Like Tie, for a call from code. A script in the background outlives the run that started it, so
  // End may spare such calls. The run is then *lingering*: it keeps its tool host and services, and
  // accepts the further calls that those make, until the last call has returned.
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

  // Cancels the tied work, and ends the tool host. Never call this from tied work. A second call
  // ends the calls of a lingering run.
  void End(const std::string& why, bool spares_loose_calls = false);

  std::string standing_name;
  bool has_checkpoints = false;
  bool has_moved = false;  // It was resumed in a new sandbox, which lacks the chat's files.
  RunLimits limits;
  int64_t launched_at = 0;  // When it began or was last resumed, in milliseconds since 1970.
  // The overrides of the run's request, kept until the loop asks for its own agent.
  std::string overrides;
  std::map<std::string, std::shared_ptr<Service>> services;  // By package.
  OpenCalls open_calls;
  SandboxChanges sandbox_changes;
  LoopLink loop;
  RunBudget budget;
  uint32_t depth = 0;   // How many runs are above it.
  std::string spawner;  // The run whose code started it without waiting, and which it may outlive.
  uint64_t children = 0;                  // How many sub-agents it has started.
  std::shared_ptr<CodeAgents> from_code;  // This is null if a program declares the run's agent.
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
  SentMessages sent_;
  std::unique_ptr<toolhost::ToolHost> tool_host_;
  std::string token_;
  std::string turn_;
  std::string unlogged_;  // Output that is held back because it may be the start of a secret.
  size_t logged_bytes_ = 0;
  std::optional<std::string> why_ended_;
  bool slept_ = false;
  bool is_lingering_ = false;
  size_t loose_calls_ = 0;
  kj::Canceler loosely_tied_;
  kj::Canceler tied_;
};

}  // namespace splox
