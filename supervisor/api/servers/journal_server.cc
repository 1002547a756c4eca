#include "supervisor/api/servers/journal_server.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/wording.h"
#include "rpc/cancellation.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"
#include "supervisor/runs/late_results.h"
#include "supervisor/runs/providers.h"
#include "supervisor/runs/sandbox_prompt.h"
#include "supervisor/store/chat_backlog.h"
#include "supervisor/store/harness_store.h"
#include "supervisor/tools/attached_files.h"
#include "supervisor/tools/mcp_servers.h"
#include "supervisor/tools/native/worker_tool.h"

namespace splox {
namespace {

constexpr size_t kHistoryBytesInATurn = 1 << 20;

struct ChatSoFar {
  std::vector<std::string> messages;
  SandboxLosses losses;
  ChatBacklog backlog;
};

void WriteTexts(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder wire) {
  for (size_t i = 0; i < texts.size(); ++i) wire.set(i, AsText(texts[i]));
}

class JournalServer final : public rpc::Journal::Server {
 public:
  JournalServer(Node& node, std::shared_ptr<Run> run) : node_(node), run_(std::move(run)) {}

  // The loop sends calls without waiting for those before, so all queue behind a write that waits.
  DispatchCallResult dispatchCall(
      uint64_t interface, uint16_t method,
      capnp::CallContext<capnp::AnyPointer, capnp::AnyPointer> context) override {
    auto dispatch = [this, interface, method, context] {
      return rpc::Journal::Server::dispatchCall(interface, method, context).promise;
    };
    return {node_.store.database().WhenWritable(dispatch), /*isStreaming=*/false};
  }

 protected:
  kj::Promise<void> history(HistoryContext context) override { return History(context); }
  Task<void> History(HistoryContext context) {
    const SandboxPlace place = SandboxPlace::Of(run_->sandbox());
    auto read = [chat = run_->events()->chat(), tenant = run_->sandbox().tenant(), place,
                 run = run_->id(), sandbox = run_->sandbox().id(),
                 has_moved = run_->has_moved](Store& reader) {
      ChatSoFar so_far{reader.ChatMessages(chat, tenant)};
      so_far.losses = SandboxLosses::Find(so_far.messages, place);
      if (has_moved) so_far.losses.text.clear();  // The fleet has told the model in more detail.
      so_far.backlog = ChatBacklog::Find(reader.database(), run, sandbox, has_moved);
      return so_far;
    };
    ChatSoFar so_far = co_await node_.store.Read<ChatSoFar>(node_.loop, std::move(read));
    run_->sandbox_changes.Begin(place, std::move(so_far.losses));
    auto taken = run_->Tie<void>([&] { return TakeOver(so_far.backlog, context.getResults()); });
    co_await taken;
    std::vector<std::string>& messages = so_far.messages;
    auto wire = context.getResults().initMessages(messages.size());
    for (size_t i = 0, bytes = 0; i < messages.size(); ++i) {
      wire.set(i, AsText(messages[i]));
      bytes += std::exchange(messages[i], {}).size();
      if (bytes < kHistoryBytesInATurn) continue;
      bytes = 0;
      co_await node_.loop.After(0);
    }
  }

  Task<void> TakeOver(ChatBacklog& backlog, HistoryResults::Builder results) {
    run_->sent().Restore(std::move(backlog.own_unread));
    WriteTexts(backlog.earlier_unread, results.initUnread(backlog.earlier_unread.size()));
    results.setAttachments(AsText(backlog.own_attachments));
    co_await PlaceAttachments(*run_, std::move(backlog.own_attachments));
    // A chat must be able to go on in a sandbox that has no room for its old files.
    std::string failure;
    try {
      for (std::string& files : backlog.other_attachments)
        co_await PlaceAttachments(*run_, std::move(files));
    } catch (const kj::Exception& refusal) {
      failure = ReasonOf(refusal) + "\n";
    }
    if (failure.empty()) co_return;
    run_->events()->Append(
        {rpc::EncodeEvent(rpc::EventType::kLog, {{"text", EncodeJsonString(failure)}})});
  }

  kj::Promise<void> append(AppendContext context) override {
    std::vector<std::string> events;
    events.reserve(context.getParams().getEvents().size());
    for (const auto event : context.getParams().getEvents()) events.push_back(FromWire(event));
    for (std::string& event : events) {
      run_->open_calls.Note(event);
      run_->sandbox_changes.Mark(event);
    }
    run_->events()->Append(std::move(events));
    context.getResults().setHasBudget(run_->budget.tokens > 0 ||
                                      NeedsPrice(run_->budget, run_->sandbox().grants()));
    return kj::READY_NOW;
  }

  kj::Promise<void> budget(BudgetContext context) override {
    const Grants& grants = run_->sandbox().grants();
    context.getResults().setWhySpent(AsText(WhyRunMayNotSpend(node_.store, run_->budget, grants)));
    context.getResults().setNeedsPrice(NeedsPrice(run_->budget, grants));
    return kj::READY_NOW;
  }

  kj::Promise<void> show(ShowContext context) override {
    run_->events()->Show(FromWire(context.getParams().getEvent()));
    return kj::READY_NOW;
  }

  kj::Promise<void> provider(ProviderContext context) override {
    WriteProvider(node_.audit, *run_, FromWire(context.getParams().getName()),
                  context.getParams().getEndpoint(), context.getResults().initProvider());
    return kj::READY_NOW;
  }

  kj::Promise<void> addAgent(AddAgentContext context) override {
    const auto params = context.getParams();
    // The run holds this function until it ends, and then lets go of it.
    const ChildCall declared{.program = FromWire(params.getProgram()),
                             .agent = FromWire(params.getAgent()),
                             .from_code = run_->from_code};
    run_->AddTool(params.getTool(), [&runs = node_.runs, run = run_, declared](
                                        const std::string& arguments, const CallTerms& terms) {
      ChildCall call = declared;
      call.prompt = ParseJson(arguments).at("prompt");
      call.model_call = terms.model_call;
      return runs.Delegate(run, std::move(call)).Promise();
    });
    return kj::READY_NOW;
  }

  kj::Promise<void> mcpServer(McpServerContext context) override {
    const std::string id = FromWire(context.getParams().getId());
    Grants& grants = run_->sandbox().grants();
    if (!grants.config.mcp.contains(id)) {
      const bool own = grants.tenant.empty();
      RefuseLoop(
          node_.audit, *run_, "mcpServer",
          (own ? "this node does not know the MCP server " : "this tenant has no MCP server ") +
              Quoted(id) + "." + Suggestion(id, KeysOf(grants.config.mcp)) + " " +
              grants.HowToGet("mcp", id) + (own ? ", with url or command." : "."));
    }
    return node_.mcp_servers.Write(grants, id, context.getResults().initServer());
  }

  kj::Promise<void> awaitReload(AwaitReloadContext context) override {
    rpc::AllowCancellation(context);
    const std::string id = FromWire(context.getParams().getMcpServer());
    if (id.empty()) return node_.tenants.WhenReloaded();
    return AwaitMcpChange(node_.tenants, run_->sandbox().grants(), id);
  }

  kj::Promise<void> checkpoint(CheckpointContext context) override {
    if (!run_->has_checkpoints || run_->ended()) return kj::READY_NOW;
    return node_.runs.SaveStep(run_, context.getParams().getStep(),
                               !std::exchange(has_saved_, true));
  }

  kj::Promise<void> begin(BeginContext context) override {
    if (run_->ended()) return kj::READY_NOW;
    for (const auto tool : context.getParams().getTools()) run_->loop.tools.insert(FromWire(tool));
    if (std::ranges::any_of(run_->loop.tools, IsSandboxTool)) {
      run_->sandbox_changes.is_wanted = true;
      context.getResults().setSandbox(AsText(run_->Outgoing(DescribeSandbox(run_->sandbox()))));
    }
    // The capability is held by pointer, since a const one cannot be copied.
    auto loop = std::make_shared<rpc::RunningLoop::Client>(context.getParams().getLoop());
    run_->loop.ask = [loop](const std::string& json) {
      auto request = loop->askRequest();
      request.setRequest(AsText(json));
      return request.send().then(
          [](auto response) { return FromWire(response.getReply()); },
          [](kj::Exception&& refusal) -> std::string { Fail(ReasonOf(refusal)); });
    };
    return kj::READY_NOW;
  }

  kj::Promise<void> collect(CollectContext context) override {
    rpc::AllowCancellation(context);
    const bool waits = context.getParams().getWait();
    const bool wants_results = waits || !context.getParams().getLast();
    return run_
        ->Tie<std::vector<std::string>>([&]() -> kj::Promise<std::vector<std::string>> {
          if (wants_results) return CollectLateResults(*run_, waits);
          return std::vector<std::string>();
        })
        .then([this, context](const std::vector<std::string>& messages) mutable {
          const std::vector<std::string> sent = run_->sent().Take();
          if (context.getParams().getLast() && messages.empty() && sent.empty())
            run_->sent().Seal();
          WriteTexts(messages, context.getResults().initMessages(messages.size()));
          WriteTexts(sent, context.getResults().initSent(sent.size()));
        });
  }

  kj::Promise<void> keepAnswer(KeepAnswerContext context) override {
    const std::string key = FromWire(context.getParams().getKey());
    const KeptAnswer& answer =
        answers_[key] = {FromWire(context.getParams().getAnswer()), NowMilliseconds()};
    if (!run_->sandbox().identity().ephemeral && !run_->ended()) {
      HarnessStore(node_.store.database()).KeepAnswer(run_->sandbox().id(), key, answer);
    }
    return kj::READY_NOW;
  }

  kj::Promise<void> lastAnswer(LastAnswerContext context) override {
    const std::string key = FromWire(context.getParams().getKey());
    const KeptAnswer answer =
        answers_.contains(key)
            ? answers_.at(key)
            : HarnessStore(node_.store.database()).LastAnswer(run_->sandbox().id(), key);
    context.getResults().setAnswer(AsText(answer.json));
    context.getResults().setAgeMs(std::max<int64_t>(0, NowMilliseconds() - answer.time));
    return kj::READY_NOW;
  }

  kj::Promise<void> saveFile(SaveFileContext context) override {
    rpc::AllowCancellation(context);
    return run_->Tie<void>([&] { return SaveFile(context.getParams()); });
  }
  Task<void> SaveFile(SaveFileParams::Reader params) {
    const Json file{{"path", FromWire(params.getPath())},
                    {"bytes", nullptr},
                    {"target", ""},
                    {"expires_in_seconds", 0}};
    std::vector<Fd> content;
    content.push_back(MakeMemoryFile("generated", FromWire(params.getBytes())));
    ToolResult result = co_await CallInWorker(*run_, "receive_file", file, std::move(content));
    if (result.ok() && !params.getScratch() && run_->sandbox().identity().ephemeral) {
      result = co_await node_.native_tools.Call(*run_, "compute_download", file, 0);
    }
    if (!result.ok()) Fail(result.text);
  }

 private:
  Node& node_;
  std::shared_ptr<Run> run_;
  bool has_saved_ = false;
  std::map<std::string, KeptAnswer> answers_;  // The answers that this run has kept.
};

}  // namespace

rpc::Journal::Client ServeJournal(Node& node, std::shared_ptr<Run> run) {
  return kj::heap<JournalServer>(node, std::move(run));
}

}  // namespace splox
