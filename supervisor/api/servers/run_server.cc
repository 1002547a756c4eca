#include "supervisor/api/servers/run_server.h"

#include <nlohmann/json.hpp>

#include "base/cron.h"
#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/audited.h"
#include "supervisor/api/servers/run_info.h"
#include "supervisor/api/servers/run_send.h"
#include "supervisor/runs/code_agents.h"
#include "supervisor/runs/harness.h"
#include "supervisor/runs/hooks.h"
#include "supervisor/tools/dispatch.h"
#include "supervisor/tools/harness_check.h"
#include "supervisor/tools/listing.h"
#include "supervisor/tools/offer.h"
#include "supervisor/tools/requests/evals.h"

namespace splox {
namespace {

kj::Promise<ToolResult> CallProvider(EventLoop& loop, rpc::ToolProvider::Client& provider,
                                     const std::string& tool, const std::string& arguments) {
  auto request = provider.callRequest();
  request.setTool(AsText(tool));
  request.setArguments(AsText(arguments));
  return request.send().then(
      [&loop](capnp::Response<rpc::ToolProvider::CallResults> response) -> kj::Promise<ToolResult> {
        const auto result = response.getResult();
        if (result.isError()) {
          const std::string kind = FromWire(result.getError().getKind());
          return ToolResult::Error(kind.empty() ? error_kind::kFailed : kind,
                                   FromWire(result.getError().getMessage()));
        }
        return loop.ComputeBySize<ToolResult>(result.getValue().size(),
                                              [json = FromWire(result.getValue())]() mutable {
                                                CheckJson(json);
                                                return ToolResult::Value(std::move(json));
                                              });
      });
}

// Redacts as Run::OutgoingJson does, but keeps a large text off the event loop.
kj::Promise<std::string> OutgoingResult(EventLoop& loop, Run& run, std::string json) {
  if (json.size() <= kMostBytesParsedOnLoop || run.events() == nullptr || run.secrets().empty())
    return run.OutgoingJson(std::move(json), JsonPlace::kText);
  return loop.ComputeOnThread<std::string>(
      [secrets = run.secrets(), json = std::move(json)]() mutable {
        return secrets.RedactJson(std::move(json), JsonPlace::kText);
      },
      WorkKind::kParsing);
}

template <typename Builder>
void WriteAgent(std::string_view declared, Builder wire) {
  wire.setProgram(AsText(ParseJson(MemberText(declared, "program"))));
  wire.setSpec(AsText(std::string(MemberText(declared, "spec"))));
}

class RunServer final : public Audited<rpc::Run> {
 public:
  RunServer(Node& node, ClientPtr client, std::shared_ptr<Run> run, std::shared_ptr<Sandbox> lease)
      : Audited(node, std::move(client), &run->sandbox()),
        run_(std::move(run)),
        lease_(std::move(lease)) {}

 protected:
  kj::Promise<void> tools(ToolsContext context) override {
    return WhenAwake(&RunServer::Tools, context);
  }
  Task<void> Tools(ToolsContext context) {
    rpc::AllowCancellation(context);
    std::optional<std::vector<std::string>> sources;
    if (context.getParams().hasSources()) sources.emplace();
    for (const auto source : context.getParams().getSources()) sources->push_back(FromWire(source));
    auto listed =
        run_->Tie<Listing>([&] { return ListTools(node_.catalog, *run_, std::move(sources)); });
    Listing listing = co_await listed;
    if (run_->events() != nullptr) {
      auto offered =
          run_->Tie<Listing>([&] { return OfferToModel(node_.shares, *run_, std::move(listing)); });
      listing = co_await offered;
    }

    auto tools = context.getResults().initTools(listing.tools.size());
    for (size_t i = 0; i < listing.tools.size(); ++i) {
      const Tool& tool = listing.tools[i];
      tools[i].setName(AsText(tool.name));
      tools[i].setDescription(AsText(run_->Outgoing(tool.description)));
      tools[i].setInputSchema(AsText(run_->OutgoingJson(tool.schema_text, JsonPlace::kSchema)));
      tools[i].setSource(AsText(SourceOf(tool)));
    }
    auto problems = context.getResults().initProblems(listing.problems.size());
    for (size_t i = 0; i < listing.problems.size(); ++i) {
      problems.set(i, AsText(run_->Outgoing(listing.problems[i])));
    }
  }

  kj::Promise<void> call(CallContext context) override {
    return WhenAwake(&RunServer::Call, context);
  }
  Task<void> Call(CallContext context) {
    rpc::AllowCancellation(context);
    if (EventLog* events = run_->events(); events != nullptr && !events->is_copied()) {
      auto copied = run_->Tie<void>([events] { return events->WhenCopied(); });
      co_await copied;
    }
    const auto params = context.getParams();
    auto called =
        node_.dispatcher.Call(run_, FromWire(params.getTool()), FromWire(params.getArguments()),
                              params.getTimeoutSeconds(), {client_->name});
    context.releaseParams();
    ToolResult result = co_await called;
    if (!result.shown.empty())
      result.shown = co_await OutgoingResult(node_.loop, *run_, std::move(result.shown));
    if (result.ok())
      result.text = co_await OutgoingResult(node_.loop, *run_, std::move(result.text));
    const capnp::MessageSize size{result.text.size() / sizeof(capnp::word) + 16, 0};
    auto wire = context.getResults(size).initResult();
    if (!result.shown.empty()) context.getResults().setShown(AsText(result.shown));
    if (result.ok()) co_return wire.setValue(AsText(result.text));
    auto error = wire.initError();
    error.setKind(AsText(result.kind));
    error.setMessage(AsText(run_->Outgoing(result.text)));
  }

  kj::Promise<void> agent(AgentContext context) override {
    if (run_->from_code) {
      const std::string name = FromWire(context.getParams().getName());
      WriteAgent(run_->OutgoingJson(run_->from_code->Declaration(name), JsonPlace::kDeclaration),
                 context.getResults());
      return kj::READY_NOW;
    }
    return WhenAwake(&RunServer::Agent, context);
  }
  Task<void> Agent(AgentContext context) {
    rpc::AllowCancellation(context);
    const std::string overrides = client_ == node_.agent ? std::exchange(run_->overrides, "") : "";
    std::string request = AgentRequest(FromWire(context.getParams().getProgram()),
                                       FromWire(context.getParams().getName()), overrides,
                                       FromWire(context.getParams().getAsked()));
    const std::string reply = co_await Ask(std::move(request));
    WriteAgent(reply, context.getResults());
    if (const std::string_view message = MemberText(reply, "message"); !message.empty()) {
      context.getResults().setMessage(AsText(ParseJson(message)));
    }
  }

  kj::Promise<void> agents(AgentsContext context) override {
    return WhenAwake(&RunServer::Agents, context);
  }
  Task<void> Agents(AgentsContext context) {
    rpc::AllowCancellation(context);
    const std::string reply = co_await Ask(toolhost::EncodeRequest(toolhost::Op::kAgents));
    const auto declared = ElementTexts(MemberText(reply, "agents"));
    auto agents = context.getResults().initAgents(declared.size());
    for (size_t i = 0; i < declared.size(); ++i) WriteAgent(declared[i], agents[i]);
    const Json failures = ParseJson(MemberText(reply, "problems"));
    auto problems = context.getResults().initProblems(failures.size());
    for (size_t i = 0; i < failures.size(); ++i) problems.set(i, AsText(failures.at(i)));
  }

  kj::Promise<void> skills(SkillsContext context) override {
    return WhenAwake(&RunServer::Skills, context);
  }
  Task<void> Skills(SkillsContext context) {
    rpc::AllowCancellation(context);
    std::vector<std::string> names;
    for (const auto name : context.getParams().getNames()) names.push_back(FromWire(name));
    std::string request = toolhost::SkillsRequest{std::move(names)}.Encode();
    const std::string reply = co_await Ask(std::move(request));
    const Json found = ParseJson(reply);
    auto skills = context.getResults().initSkills(found.size());
    for (size_t i = 0; i < found.size(); ++i) {
      skills[i].setName(AsText(found.at(i).at("name")));
      skills[i].setDescription(AsText(found.at(i).at("description")));
      skills[i].setPath(AsText(found.at(i).at("path")));
    }
  }

  kj::Promise<void> hook(HookContext context) override {
    return WhenAwake(&RunServer::Hook, context);
  }
  Task<void> Hook(HookContext context) {
    rpc::AllowCancellation(context);
    const auto params = context.getParams();
    auto asked = run_->Tie<std::string>([&] {
      return AskLoopHooks(*run_, FromWire(params.getName()), FromWire(params.getTurn()));
    });
    const std::string verdict = co_await asked;
    context.getResults().setVerdict(AsText(verdict));
  }

  kj::Promise<void> check(CheckContext context) override {
    return WhenAwake(&RunServer::Check, context);
  }
  Task<void> Check(CheckContext context) {
    rpc::AllowCancellation(context);
    auto checked =
        run_->Tie<std::vector<HarnessProblem>>([&] { return CheckHarness(node_.catalog, *run_); });
    const std::vector<HarnessProblem> found = co_await checked;
    auto problems = context.getResults().initProblems(found.size());
    for (size_t i = 0; i < found.size(); ++i) {
      problems[i].setFile(AsText(found[i].file));
      problems[i].setLine(found[i].line);
      problems[i].setMessage(AsText(run_->Outgoing(found[i].message)));
      problems[i].setWarning(found[i].warning);
    }
  }

  kj::Promise<void> evals(EvalsContext context) override {
    return WhenAwake(&RunServer::Evals, context);
  }
  Task<void> Evals(EvalsContext context) {
    rpc::AllowCancellation(context);
    const std::string cases = co_await Ask(toolhost::EncodeRequest(toolhost::Op::kEvals));
    context.getResults().setCases(AsText(cases));
  }

  kj::Promise<void> actors(ActorsContext context) override {
    return WhenAwake(&RunServer::DeclaredActors, context);
  }
  Task<void> DeclaredActors(ActorsContext context) {
    rpc::AllowCancellation(context);
    const std::string actors = co_await Ask(toolhost::EncodeRequest(toolhost::Op::kActors));
    for (const Json& actor : ParseJson(actors)) {
      for (const Json& trigger : actor.at("triggers")) {
        if (trigger.contains("cron")) Cron(trigger.at("cron"), trigger.at("time_zone")).Next(0);
      }
    }
    context.getResults().setActors(AsText(actors));
  }

  kj::Promise<void> evaluate(EvaluateContext context) override {
    return WhenAwake(&RunServer::Evaluate, context);
  }
  Task<void> Evaluate(EvaluateContext context) {
    rpc::AllowCancellation(context);
    node_.admission.RequireOpen();
    const auto params = context.getParams();
    const EvalCase asked{FromWire(params.getName()), params.getTimeoutSeconds(),
                         FromWire(params.getProvider()), FromWire(params.getModel())};
    if (!(asked.timeout_seconds > 0)) Fail("an eval's time-out must be above zero");
    Entry("evaluate").Add("eval", asked.name).WriteTo(node_.audit);
    auto evaluated =
        run_->Tie<std::string>([&] { return node_.evals.EvaluateInFork(run_->sandbox(), asked); });
    const std::string outcome = co_await evaluated;
    context.getResults().setOutcome(AsText(outcome));
  }

  kj::Promise<void> setTurn(SetTurnContext context) override {
    run_->SetTurn(FromWire(context.getParams().getTurn()));
    return kj::READY_NOW;
  }

  kj::Promise<void> follow(FollowContext context) override {
    rpc::AllowCancellation(context);
    if (run_->events() == nullptr) return kj::READY_NOW;
    return run_->events()->Follow(context.getParams().getFrom(), context.getParams().getSink(),
                                  context.getParams().getWait());
  }

  kj::Promise<void> cancel(CancelContext) override {
    Entry("cancel").Add("run", run_->id()).WriteTo(node_.audit);
    node_.runs.End(run_, {"cancelled"});
    return kj::READY_NOW;
  }

  kj::Promise<void> inspect(InspectContext context) override {
    WriteRunInfo(node_, *run_, *client_, context.getResults().initInfo());
    return kj::READY_NOW;
  }

  kj::Promise<void> decide(DecideContext context) override {
    const auto params = context.getParams();
    Approval& approval = FindApproval(*run_, FromWire(params.getApproval()));
    WriteApproval(approval, context.getResults().initDecided());
    Entry("decide")
        .Add("run", run_->id())
        .Add("tool", approval.tool)
        .Add("decision", params.getApprove() ? "approved" : "denied")
        .WriteTo(node_.audit);
    approval.decided->fulfill({params.getApprove(), FromWire(params.getReason())});
    return kj::READY_NOW;
  }

  kj::Promise<void> send(SendContext context) override { return Send(context); }
  Task<void> Send(SendContext context) {
    const auto params = context.getParams();
    const std::string id = co_await SendToRun(node_, run_, params);
    Entry("send")
        .Add("run", run_->id())
        .Add("message", id)
        .Add("attachments", std::to_string(params.getAttachments().size()))
        .WriteTo(node_.audit);
    context.getResults().setId(AsText(id));
  }

  kj::Promise<void> addTools(AddToolsContext context) override {
    return WhenAwake(&RunServer::AddTools, context);
  }
  Task<void> AddTools(AddToolsContext context) {
    context.getResults().setTools(context.getParams().getTools());
    for (auto tool : context.getResults().getTools()) {
      // The capability is held by pointer, since a const one cannot be copied.
      auto provider =
          std::make_shared<rpc::ToolProvider::Client>(context.getParams().getProvider());
      run_->AddTool(tool, [&loop = node_.loop, provider, name = FromWire(tool.getName())](
                              const std::string& arguments, const CallTerms&) {
        return CallProvider(loop, *provider, name, arguments);
      });
      tool.setDescription(AsText(run_->Outgoing(FromWire(tool.getDescription()))));
      tool.setInputSchema(
          AsText(run_->OutgoingJson(FromWire(tool.getInputSchema()), JsonPlace::kSchema)));
    }
    co_return;
  }

 private:
  // A standing run that ended as its sandbox fell asleep begins anew. An agent's calls are never
  // refused for a pause: they wait. They also stay behind its events that wait to be stored.
  template <typename MethodContext>
  kj::Promise<void> WhenAwake(Task<void> (RunServer::*method)(MethodContext),
                              MethodContext context) {
    if (run_->events() != nullptr) {
      return node_.store.database().WhenWritable(
          [this, method, context] { return (this->*method)(context).Promise(); });
    }
    if (run_->ended() && !run_->slept()) return (this->*method)(context);
    return run_->sandbox().WhenAwake([this, method, context] {
      if (run_->slept()) run_ = node_.runs.Standing(run_->sandbox(), run_->standing_name);
      return (this->*method)(context).Promise();
    });
  }

  kj::Promise<std::string> Ask(std::string request) {
    return run_->Tie<std::string>([&] { return AskHarness(*run_, std::move(request)); });
  }

  std::shared_ptr<Run> run_;
  std::shared_ptr<Sandbox> lease_;
};

class StoredRunServer final : public Audited<rpc::Run> {
 public:
  StoredRunServer(Node& node, ClientPtr client, RunRecord record)
      : Audited(node, std::move(client), nullptr),
        record_(std::move(record)),
        events_(node.runs.OpenEvents(record_.id, record_.chat, record_.sandbox_name)) {}

 protected:
  kj::Promise<void> follow(FollowContext context) override {
    rpc::AllowCancellation(context);
    return events_->Follow(context.getParams().getFrom(), context.getParams().getSink(), false);
  }

  kj::Promise<void> inspect(InspectContext context) override {
    WriteRunInfo(record_, nullptr, *client_, context.getResults().initInfo());
    return kj::READY_NOW;
  }

  kj::Promise<void> cancel(CancelContext) override { return kj::READY_NOW; }

  // The run may have been resumed since this object was made.
  kj::Promise<void> send(SendContext context) override {
    const std::shared_ptr<Run> live = node_.runs.Find(record_.id);
    if (!live) RefuseToSendToEnded(record_);
    auto request = ServeRun(node_, client_, live, nullptr).sendRequest();
    request.setMessage(context.getParams().getMessage());
    request.setAttachments(context.getParams().getAttachments());
    return context.tailCall(kj::mv(request));
  }

  kj::Promise<void> decide(DecideContext) override {
    Fail(record_.id + " has ended (" + record_.status + "), so nothing waits for an approval.");
  }

 private:
  RunRecord record_;
  const std::unique_ptr<EventLog> events_;
};

}  // namespace

rpc::Run::Client ServeStoredRun(Node& node, ClientPtr client, RunRecord record) {
  return kj::heap<StoredRunServer>(node, std::move(client), std::move(record));
}

rpc::Run::Client ServeRun(Node& node, ClientPtr client, std::shared_ptr<Run> run,
                          std::shared_ptr<Sandbox> lease) {
  return kj::heap<RunServer>(node, std::move(client), std::move(run), std::move(lease));
}

}  // namespace splox
