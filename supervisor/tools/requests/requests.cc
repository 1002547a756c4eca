#include "supervisor/tools/requests/requests.h"

#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "supervisor/runs/harness.h"
#include "supervisor/sandboxes/commands/worker_call.h"
#include "supervisor/tools/method_tools.h"

namespace splox {
namespace {

constexpr int64_t kMostCopiedBytes = 512 << 20;

Sandbox& SandboxOfService(const Request& request) {
  Sandbox* sandbox = request.service->own_sandbox();
  if (sandbox == nullptr) Fail("the service's sandbox has ended");
  return *sandbox;
}

Task<std::string> ReadCallersFile(Request request) {
  const auto file = request.As<FileRead>();
  const int64_t most_bytes = std::min(file.most_bytes, kMostCopiedBytes);
  return PipeWorkers(
      {request.run->sandbox(), "compute_download",
       Dump({{"path", file.path}, {"most_bytes", most_bytes}})},
      {SandboxOfService(request), "receive_file", Dump({{"path", file.to}, {"bytes", nullptr}})});
}

Task<std::string> WriteCallersFile(Request request) {
  const auto file = request.As<FileWrite>();
  return PipeWorkers(
      {SandboxOfService(request), "compute_download",
       Dump({{"path", file.source}, {"most_bytes", kMostCopiedBytes}})},
      {request.run->sandbox(), "receive_file", Dump({{"path", file.path}, {"bytes", file.bytes}})});
}

Task<std::string> TellChat(Request request) {
  Run* top = request.run.get();
  while (top->parent() != nullptr) top = top->parent();
  co_return top->events() != nullptr ? EncodeJsonString(top->events()->chat()) : "null";
}

// A sub-agent has a chat of its own, and a standing run has only its name.
Task<std::string> NameConversation(Request request) {
  Run& run = *request.run;
  if (run.events() == nullptr) co_return EncodeJsonString("standing run " + run.standing_name);
  co_return EncodeJsonString("chat " + run.events()->chat());
}

Task<std::string> AskCallersHarness(Request request) {
  Run& run = *request.run;
  if (run.tool_host() == nullptr) Fail("this sandbox has no harness.");
  return AskHarness(run, WithMember(Dump(*request.arguments), "turn", run.turn()));
}

template <typename Owner>
std::function<Task<std::string>(Request)> MethodOf(Owner& owner,
                                                   Task<std::string> (Owner::*method)(Request)) {
  return std::bind_front(method, &owner);
}

}  // namespace

Requests::Requests(AgentRequests& agents, HarnessRequests& harness, HookRequests& hooks,
                   MemoryRequests& memory, SudoRequests& sudo, Evals& evals) {
  handlers_ = {
      {RequestKind::kFilesRead, ReadCallersFile},
      {RequestKind::kFilesWrite, WriteCallersFile},
      {RequestKind::kMemoryRecall, MethodOf(memory, &MemoryRequests::Recall)},
      {RequestKind::kMemorySave, MethodOf(memory, &MemoryRequests::SaveNote)},
      {RequestKind::kMemoryForget, MethodOf(memory, &MemoryRequests::ForgetNote)},
      {RequestKind::kMemoryNotes, MethodOf(memory, &MemoryRequests::ListNotes)},
      {RequestKind::kMemoryChat, TellChat},
      {RequestKind::kHarnessAsk, AskCallersHarness},
      {RequestKind::kHarnessMcp, MethodOf(harness, &HarnessRequests::ListMcpServers)},
      {RequestKind::kHarnessMcpTools, MethodOf(harness, &HarnessRequests::ListMcpTools)},
      {RequestKind::kHarnessIdentity, TellIdentity},
      {RequestKind::kHarnessHooks, MethodOf(harness, &HarnessRequests::ReadHookEvents)},
      {RequestKind::kHarnessBefore, TryBeforeHook},
      {RequestKind::kHarnessEval, MethodOf(harness, &HarnessRequests::EvaluateForPackage)},
      {RequestKind::kHarnessKeep, MethodOf(harness, &HarnessRequests::KeepEvalArtifact)},
      {RequestKind::kEvalsRun, MethodOf(evals, &Evals::RunForEval)},
      {RequestKind::kAgentsCall, MethodOf(agents, &AgentRequests::CallAgentFromCode)},
      {RequestKind::kAgentsReturn, TakeMethodResult},
      {RequestKind::kAgentsState, MethodOf(agents, &AgentRequests::TellRunState)},
      {RequestKind::kAgentsWait, MethodOf(agents, &AgentRequests::AwaitRunForCode)},
      {RequestKind::kAgentsCancel, MethodOf(agents, &AgentRequests::CancelRunForCode)},
      {RequestKind::kAgentsMessages, MethodOf(agents, &AgentRequests::TellRunMessages)},
      {RequestKind::kAgentsTasks, MethodOf(agents, &AgentRequests::ShowTasks)},
      {RequestKind::kSudoRun, MethodOf(sudo, &SudoRequests::GrantSudo)},
      {RequestKind::kRunConversation, NameConversation},
      {RequestKind::kRunTurn, TellTurn},
      {RequestKind::kMemoryWindow, TellTurn},
      {RequestKind::kLoopAsk, AskRunningLoop},
      {RequestKind::kLlmAsk, MethodOf(hooks, &HookRequests::AskModelForHook)},
      {RequestKind::kStoreId, TellHarnessId},
      {RequestKind::kStoreGet, MethodOf(hooks, &HookRequests::ReadHarnessStore)},
      {RequestKind::kStoreSet, MethodOf(hooks, &HookRequests::WriteHarnessStore)},
  };
}

kj::Promise<std::string> Requests::Answer(const std::string& name, const Request& request) const {
  const std::string package = request.service ? request.service->key() : "";
  const RequestRule& rule = RequireAllowedRequest(name, package);
  const auto answer = [&] { return handlers_.at(rule.kind)(request); };
  if (rule.lifetime == RequestLifetime::kIndependent) return answer();
  return rule.lifetime == RequestLifetime::kEndsWithRun
             ? request.run->Tie<std::string>(answer)
             : request.run->TieLoosely<std::string>(answer);
}

}  // namespace splox
