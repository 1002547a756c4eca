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
  const int64_t most_bytes = std::min(request["most_bytes"].get<int64_t>(), kMostCopiedBytes);
  return PipeWorkers({request.run->sandbox(), "compute_download",
                      Dump({{"path", request["path"]}, {"most_bytes", most_bytes}})},
                     {SandboxOfService(request), "receive_file",
                      Dump({{"path", request["to"]}, {"bytes", nullptr}})});
}

Task<std::string> WriteCallersFile(Request request) {
  return PipeWorkers({SandboxOfService(request), "compute_download",
                      Dump({{"path", request["source"]}, {"most_bytes", kMostCopiedBytes}})},
                     {request.run->sandbox(), "receive_file",
                      Dump({{"path", request["path"]}, {"bytes", request["bytes"]}})});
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
      {"files.read", {"*", ReadCallersFile}},
      {"files.write", {"*", WriteCallersFile}},
      {"memory.recall", {"memory", MethodOf(memory, &MemoryRequests::Recall)}},
      {"memory.save", {"memory", MethodOf(memory, &MemoryRequests::SaveNote)}},
      {"memory.forget", {"memory", MethodOf(memory, &MemoryRequests::ForgetNote)}},
      {"memory.notes", {"memory", MethodOf(memory, &MemoryRequests::ListNotes)}},
      {"memory.chat", {"memory", TellChat}},
      {"harness.ask", {"harness", AskCallersHarness}},
      {"harness.mcp", {"harness", MethodOf(harness, &HarnessRequests::ListMcpServers)}},
      {"harness.mcp_tools", {"harness", MethodOf(harness, &HarnessRequests::ListMcpTools)}},
      {"harness.identity", {"harness", TellIdentity}},
      {"harness.hooks", {"harness", MethodOf(harness, &HarnessRequests::ReadHookEvents)}},
      {"harness.before", {"harness", TryBeforeHook}},
      {"harness.eval", {"harness", MethodOf(harness, &HarnessRequests::EvaluateForPackage)}},
      {"harness.keep", {"harness", MethodOf(harness, &HarnessRequests::KeepEvalArtifact)}},
      {"evals.run", {"", MethodOf(evals, &Evals::RunForEval)}},
      {"agents.call", {"", MethodOf(agents, &AgentRequests::CallAgentFromCode)}},
      {"agents.return", {"", TakeMethodResult}},
      {"agents.state", {"", MethodOf(agents, &AgentRequests::TellRunState)}},
      {"agents.wait", {"", MethodOf(agents, &AgentRequests::AwaitRunForCode)}},
      {"agents.cancel", {"", MethodOf(agents, &AgentRequests::CancelRunForCode)}},
      {"agents.messages", {"", MethodOf(agents, &AgentRequests::TellRunMessages)}},
      {"agents.tasks", {"", MethodOf(agents, &AgentRequests::ShowTasks)}},
      {"sudo.run", {"", MethodOf(sudo, &SudoRequests::GrantSudo)}},
      {"run.conversation", {"", NameConversation}},
      {"run.turn", {"", TellTurn}},
      {"memory.window", {"memory", TellTurn}},
      {"loop.ask", {"", AskRunningLoop}},
      {"llm.ask", {"", MethodOf(hooks, &HookRequests::AskModelForHook)}},
      {"store.id", {"", TellHarnessId}},
      {"store.get", {"", MethodOf(hooks, &HookRequests::ReadHarnessStore)}},
      {"store.set", {"", MethodOf(hooks, &HookRequests::WriteHarnessStore)}},
  };
}

kj::Promise<std::string> Requests::Answer(const std::string& name, const Request& request) const {
  const auto found = handlers_.find(name);
  const std::string asker = request.service ? request.service->key() : "";
  if (found == handlers_.end() ||
      (found->second.asker != asker && (found->second.asker != "*" || asker.empty()))) {
    Fail(Quoted(name) + " cannot be asked from here.");
  }
  // A script may wait for an agent past the end of the run that started the script.
  if (name.starts_with("agents.")) return found->second.answer(request);
  const auto answer = [&] { return found->second.answer(request); };
  const bool needs_run = name == "loop.ask" || name == "llm.ask" || name == "evals.run";
  return needs_run ? request.run->Tie<std::string>(answer)
                   : request.run->TieLoosely<std::string>(answer);
}

}  // namespace splox
