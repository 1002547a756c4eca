// Starts, finds, resumes and ends runs.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "supervisor/checkpoints/checkpoints.h"
#include "supervisor/runs/engine.h"
#include "supervisor/runs/run.h"

namespace splox {

struct ChildCall {
  std::string program;
  std::string agent;
  std::string prompt;
  std::string model_call;  // The id of the caller's tool call that leads to it, if any.
  std::shared_ptr<CodeAgents> from_code;
  std::string provider;  // This and the next are overrides, which only a standing run may choose.
  std::string model;
  std::string chat;           // Empty for a new one.
  std::string output_schema;  // JSON, or empty.
};

// What the caller of `agent` gets for a run with that outcome.
ToolResult ResultOfChild(const RunOutcome& outcome, const std::string& agent);

// Every run in progress.
class Runs {
 public:
  struct Parts {
    EventLoop& loop;
    const Config& config;
    Store& store;
    Space& space;
    NodeEvents& events;
    Tenants& tenants;
    Checkpoints& checkpoints;
    Engine& engine;
  };

  struct Hooks {
    // Makes the objects through which the engine uses a run.
    std::function<std::pair<rpc::Run::Client, rpc::Journal::Client>(std::shared_ptr<Run>)> serve;
    std::function<void(Run&)> on_resume;  // Before the engine hears of it.
  };

  // Marks as interrupted the runs that an earlier supervisor left unfinished.
  Runs(const Parts& parts, Hooks hooks);

  // Once the sandboxes can be found by their ids, checkpoints the steps that those runs were in.
  void SaveCutOffSteps(const std::function<std::shared_ptr<Sandbox>(const std::string&)>& find);

  std::shared_ptr<Run> Standing(Sandbox& sandbox, const std::string& name);

  // The run that an imported tool's call belongs to.
  std::shared_ptr<Run> ForToken(Sandbox& sandbox, const std::string& token);

  std::shared_ptr<Run> StartAgent(Sandbox& sandbox, rpc::RunRequest::Reader request,
                                  const std::string& id = "");

  // The same, but the agent begins only once the run's record has been flushed, together with the
  // transaction that this is called in.
  std::shared_ptr<Run> StartAgentOnceFlushed(Sandbox& sandbox, rpc::RunRequest::Reader request);

  // Starts a child run, or for a standing run a run of its own. One that is awaited is drawn within
  // its caller. Either kind goes on after its caller has ended, unless that is cancelled.
  std::shared_ptr<Run> StartChild(const std::shared_ptr<Run>& caller, const ChildCall& call,
                                  bool is_awaited);

  // Has a sub-agent answer. Dropping the promise cancels it.
  Task<ToolResult> Delegate(std::shared_ptr<Run> parent, ChildCall call);

  // For one that has just been started. Dropping the promise cancels it.
  Task<RunOutcome> Await(std::shared_ptr<Run> run);

  // Resolves once it has ended. Dropping the promise leaves it going.
  kj::Promise<RunOutcome> WhenEnded(const Run& run);

  // Makes the checkpoint of a step. It never fails: the run's events tell of a refusal. `is_first`
  // is for a run that begins or resumes.
  kj::Promise<void> SaveStep(std::shared_ptr<Run> run, uint64_t step, bool is_first);

  // Continues whatever the store has of the run. A run in progress has its own.
  std::unique_ptr<EventLog> OpenEvents(const std::string& run, const std::string& chat,
                                       const std::string& sandbox_name);

  // Whether [capacity] has room for another run of that tenant.
  bool HasRoom(const std::string& tenant);

  bool HasAgentRunIn(const Sandbox& sandbox) const;

  std::shared_ptr<Run> Resume(Sandbox& sandbox, const RunRecord& record);

  // Null unless it is in progress.
  std::shared_ptr<Run> Find(const std::string& id) const;
  std::vector<std::shared_ptr<Run>> List() const;

  // Those that have ended, and still serve a call from code. See Run::TieLoosely.
  std::vector<std::shared_ptr<Run>> Lingering() const;

  // Fails if there is none, or in the same words if a `tenant` is named and it is not that one's.
  RunRecord Record(const std::string& id, const std::string& tenant = "");

  // Fails while a run answers it.
  void RequireFreeChat(const std::string& tenant, const std::string& chat) const;

  void End(const std::shared_ptr<Run>& run, const RunOutcome& outcome);
  void EndAllIn(Sandbox& sandbox, const std::string& why);
  void EndAll(const std::string& why);

  // Of one tenant, or of the whole node.
  uint32_t agent_runs(const std::string& tenant = "") const;

 private:
  // The sandbox's id, and a standing run's name or "/" and an agent run's id.
  using Key = std::pair<std::string, std::string>;

  std::vector<std::shared_ptr<Run>> In(const Sandbox& sandbox) const;

  // Where a new run stands among the others. All are empty for one that a client has started.
  struct Lineage {
    std::shared_ptr<Run> parent;  // It waits for the new run, which ends with it.
    std::string spawner;          // As in Run.
    uint32_t depth = 0;
    std::shared_ptr<CodeAgents> from_code;
  };

  std::shared_ptr<Run> Start(Sandbox& sandbox, rpc::RunRequest::Reader request, Lineage lineage,
                             const std::string& id, bool once_flushed = false);
  std::shared_ptr<Run> Prepare(Sandbox& sandbox, const std::string& id, const std::string& chat,
                               Lineage lineage);
  void SettleChildren(Run& ended, bool cancels);
  void Admit(const std::string& tenant);
  void Launch(const std::shared_ptr<Run>& run, rpc::RunRequest::Reader request,
              bool once_flushed = false);
  kj::Promise<RunOutcome> Answer(const std::shared_ptr<Run>& run, rpc::RunRequest::Reader request);
  Task<RunOutcome> AnswerOnceFlushed(std::shared_ptr<Run> run, rpc::RunRequest::Reader request);

  const Parts parts_;
  const Hooks hooks_;
  std::vector<std::pair<std::string, std::string>> cut_off_;  // Ids of a sandbox and its run.
  std::map<Key, std::shared_ptr<Run>> runs_;
  std::vector<std::weak_ptr<Run>> lingering_;
  // From a tenant and its chat to the run that is answering.
  std::map<std::pair<std::string, std::string>, std::string> busy_chats_;
  std::map<const Run*, std::list<kj::Own<kj::PromiseFulfiller<RunOutcome>>>> awaited_;
};

}  // namespace splox
