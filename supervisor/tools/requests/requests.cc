#include "supervisor/tools/requests/requests.h"

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/wording.h"
#include "supervisor/tools/requests/evals.h"
#include "supervisor/tools/requests/harness_requests.h"
#include "supervisor/tools/requests/agent_requests.h"
#include "supervisor/runs/harness.h"
#include "supervisor/tools/requests/hook_requests.h"
#include "supervisor/tools/method_tools.h"
#include "supervisor/tools/requests/sudo.h"
#include "supervisor/tools/native/worker_tool.h"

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

std::string Search(Memories memories, const std::string& scope, const Json& asked) {
  const std::string what = asked.at("what");
  const int64_t limit = asked.at("limit");
  if (what == "match") return memories.Match(scope, asked.at("query"), limit);
  if (what == "containing") return memories.Containing(scope, Dump(asked.at("query")), limit);
  if (what == "chats") return memories.Chats(scope, asked.at("offset"), limit);
  return memories.Messages(scope, asked.at("chat"), asked.at("offset"), limit);
}

Task<std::string> Recall(Request request) {
  Site& site = request.node.site;
  const std::string scope = request.run->sandbox().memory_scope();
  co_await site.memories.Update(site.loop, scope);
  auto search = [scope, asked = request.arguments](Database& reader) {
    return Search(Memories(reader), scope, *asked);
  };
  co_return co_await site.store.database().Read<std::string>(site.loop, std::move(search));
}

Task<std::string> SaveNote(Request request) {
  const Note note{0, NowMilliseconds(), request.run->secrets().Redact(request["text"])};
  request.node.site.space.RequireReserve();
  co_return std::to_string(
      request.node.site.memories.Save(request.run->sandbox().memory_scope(), note));
}

Task<std::string> ForgetNote(Request request) {
  co_return Dump(
      request.node.site.memories.Forget(request.run->sandbox().memory_scope(), request["id"]));
}

Task<std::string> ListNotes(Request request) {
  Site& site = request.node.site;
  auto list = [scope = request.run->sandbox().memory_scope()](Database& reader) {
    Json notes = Json::array();
    for (const Note& note : Memories(reader).Notes(scope)) {
      notes.push_back({{"id", note.id}, {"time", note.time}, {"text", note.text}});
    }
    return Dump(notes);
  };
  co_return co_await site.store.database().Read<std::string>(site.loop, std::move(list));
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

struct Handler {
  std::string_view asker;  // The package that may ask, "*" for any, or "" for the run's sandbox.
  Task<std::string> (*answer)(Request);
};

const std::map<std::string, Handler> kHandlers = {
    {"files.read", {"*", ReadCallersFile}},
    {"files.write", {"*", WriteCallersFile}},
    {"memory.recall", {"memory", Recall}},
    {"memory.save", {"memory", SaveNote}},
    {"memory.forget", {"memory", ForgetNote}},
    {"memory.notes", {"memory", ListNotes}},
    {"memory.chat", {"memory", TellChat}},
    {"harness.ask", {"harness", AskCallersHarness}},
    {"harness.mcp", {"harness", ListMcpServers}},
    {"harness.mcp_tools", {"harness", ListMcpTools}},
    {"harness.identity", {"harness", TellIdentity}},
    {"harness.hooks", {"harness", ReadHookEvents}},
    {"harness.before", {"harness", TryBeforeHook}},
    {"harness.eval", {"harness", EvaluateForPackage}},
    {"harness.keep", {"harness", KeepEvalArtifact}},
    {"evals.run", {"", RunForEval}},
    {"agents.call", {"", CallAgentFromCode}},
    {"agents.return", {"", TakeMethodResult}},
    {"agents.state", {"", TellRunState}},
    {"agents.wait", {"", AwaitRunForCode}},
    {"agents.cancel", {"", CancelRunForCode}},
    {"agents.messages", {"", TellRunMessages}},
    {"agents.tasks", {"", ShowTasks}},
    {"sudo.run", {"", GrantSudo}},
    {"run.conversation", {"", NameConversation}},
    {"run.turn", {"", TellTurn}},
    {"memory.window", {"memory", TellTurn}},
    {"loop.ask", {"", AskRunningLoop}},
    {"llm.ask", {"", AskModelForHook}},
    {"store.id", {"", TellHarnessId}},
    {"store.get", {"", ReadHarnessStore}},
    {"store.set", {"", WriteHarnessStore}},
};

}  // namespace

const Json& Request::operator[](const char* key) const { return arguments->at(key); }

kj::Promise<std::string> Answer(const std::string& name, const Request& request) {
  const auto found = kHandlers.find(name);
  const std::string asker = request.service ? request.service->key() : "";
  if (found == kHandlers.end() ||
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
