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
  // The provider and the model are overrides, which only a standing run may choose.
  std::string provider;
  std::string model;
  std::string chat;           // Empty text starts a new chat.
  std::string output_schema;  // JSON, or empty.
};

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
    // This is called before the engine is told of the resumed run.
    std::function<void(Run&)> on_resume;
    // This is called once a run has been ended for its time limit.
    std::function<kj::Promise<void>(std::shared_ptr<Run>)> on_timeout;
  };

  // Marks as interrupted the runs that an earlier supervisor left unfinished.
  Runs(const Parts& parts, Hooks hooks);

  // Checkpoints the step that each interrupted run was in. Call it once sandboxes can be found by
  // their ids.
  void SaveCutOffSteps(const std::function<std::shared_ptr<Sandbox>(const std::string&)>& find);

  std::shared_ptr<Run> Standing(Sandbox& sandbox, const std::string& name);

  // The run that an imported tool's call belongs to.
  std::shared_ptr<Run> ForToken(Sandbox& sandbox, const std::string& token);

  std::shared_ptr<Run> StartAgent(Sandbox& sandbox, rpc::RunRequest::Reader request,
                                  const std::string& id = "");

  // Like StartAgent, but the agent begins only after the run's record is on disk, along with the
  // rest of the caller's transaction.
  std::shared_ptr<Run> StartAgentOnceFlushed(Sandbox& sandbox, rpc::RunRequest::Reader request);

  // Starts a child of `caller`, or an independent run if `caller` is a standing run. Clients show
  // an awaited child inside its caller. A child goes on after its caller has ended, unless the
  // caller was cancelled.
  std::shared_ptr<Run> StartChild(const std::shared_ptr<Run>& caller, const ChildCall& call,
                                  bool is_awaited);

  // Has a sub-agent answer. Dropping the promise cancels it.
  Task<ToolResult> Delegate(std::shared_ptr<Run> parent, ChildCall call);

  // Waits for a run that has just been started. Dropping the promise cancels the run.
  Task<RunOutcome> Await(std::shared_ptr<Run> run);

  // Resolves once the run has ended. Dropping the promise does not affect the run.
  kj::Promise<RunOutcome> WhenEnded(const Run& run);

  // Makes the checkpoint of a step. The promise never fails, since a refusal becomes a
  // checkpoint.failed event. `is_first` is set for the first step after a run begins or resumes.
  kj::Promise<void> SaveStep(std::shared_ptr<Run> run, uint64_t step, bool is_first);

  // Opens the stored events of a run, to append more. For a run in progress, use Run::events().
  std::unique_ptr<EventLog> OpenEvents(const std::string& run, const std::string& chat,
                                       const std::string& sandbox_name);

  // Whether [capacity] has room for another run of that tenant.
  bool HasRoom(const std::string& tenant);

  bool HasAgentRunIn(const Sandbox& sandbox) const;

  // A limit that is not zero replaces the one in the run's request.
  std::shared_ptr<Run> Resume(Sandbox& sandbox, const RunRecord& record, RunLimits limits = {});

  // Returns null unless the run is in progress.
  std::shared_ptr<Run> Find(const std::string& id) const;
  std::vector<std::shared_ptr<Run>> List() const;

  // Returns the runs that have ended but still serve a call from code. See Run::TieLoosely.
  std::vector<std::shared_ptr<Run>> Lingering() const;

  // Fails if there is no such run. If `tenant` is given, another tenant's run fails in the same
  // words.
  RunRecord Record(const std::string& id, const std::string& tenant = "");

  // Fails while a run is answering in that chat.
  void RequireFreeChat(const std::string& tenant, const std::string& chat) const;

  void End(const std::shared_ptr<Run>& run, const RunOutcome& outcome);
  void EndAllIn(Sandbox& sandbox, const std::string& why);
  void EndAll(const std::string& why);

  // Counts the agents' runs in progress, for one tenant or by default for the whole node.
  uint32_t agent_runs(const std::string& tenant = "") const;

 private:
  // The sandbox's id, and a standing run's name or "/" and an agent run's id.
  using Key = std::pair<std::string, std::string>;

  std::vector<std::shared_ptr<Run>> In(const Sandbox& sandbox) const;

  // How a new run relates to other runs. Every field is empty for a run that a client started.
  struct Lineage {
    std::shared_ptr<Run> parent;  // The run that waits for the new run.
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
              const std::string& attachments, bool once_flushed = false);
  void LimitTime(const std::shared_ptr<Run>& run);
  void TimeOut(const std::shared_ptr<Run>& run, const std::string& why);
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
