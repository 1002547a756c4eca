#include "supervisor/servers/journal_server.h"

#include <nlohmann/json.hpp>

#include "supervisor/names.h"
#include "supervisor/servers/mcp_server.h"
#include "supervisor/wire.h"

namespace splox {
namespace {

class JournalServer final : public rpc::Journal::Server {
 public:
  JournalServer(Node& node, std::shared_ptr<Run> run) : node_(node), run_(std::move(run)) {}

 protected:
  kj::Promise<void> history(HistoryContext context) override {
    const auto messages = run_->site().store.ChatMessages(run_->events()->chat());
    auto wire = context.getResults().initMessages(messages.size());
    for (size_t i = 0; i < messages.size(); ++i) wire.set(i, AsText(messages[i]));
    return kj::READY_NOW;
  }

  kj::Promise<void> append(AppendContext context) override {
    std::vector<std::string> events;
    events.reserve(context.getParams().getEvents().size());
    for (const auto event : context.getParams().getEvents()) events.push_back(FromWire(event));
    run_->events()->Append(std::move(events));
    return kj::READY_NOW;
  }

  kj::Promise<void> show(ShowContext context) override {
    run_->events()->Show(FromWire(context.getParams().getEvent()));
    return kj::READY_NOW;
  }

  kj::Promise<void> provider(ProviderContext context) override {
    const bool endpoint = context.getParams().getEndpoint();
    const std::string name = FromWire(context.getParams().getName());
    const std::string noun = endpoint ? "endpoint" : "provider";
    const std::string table = "[" + noun + "s." + name.substr(0, 100) + "]";
    const auto& known = endpoint ? run_->site().config.endpoints : run_->site().config.providers;
    const auto found = known.find(name);
    if (found == known.end()) {
      std::vector<std::string> names;
      for (const auto& [other, settings] : known) names.push_back(other);
      Fail("this node does not know the " + noun + " " + Quoted(name) + ". Add " + table +
           " to the config" + (names.empty() ? "" : ", or use one of: " + Join(names)) + ".");
    }
    const ProviderConfig& settings = found->second;
    auto wire = context.getResults().initProvider();
    wire.setApi(AsText(settings.api));
    wire.setBaseUrl(AsText(settings.base_url));
    wire.setApiKey(
        AsText(ReadCredential(table, "key", settings.api_key_env, settings.api_key_file)));
    if (settings.api == "script") wire.setScript(AsText(ReadOperatorFile(settings.file)));
    wire.setScriptPath(AsText(settings.file));
    wire.setStallSeconds(settings.stall_timeout);
    wire.setMaxAttempts(settings.max_attempts);
    wire.setModelRules(AsText(run_->site().config.model_rules));
    return kj::READY_NOW;
  }

  kj::Promise<void> addAgent(AddAgentContext context) override {
    const auto params = context.getParams();
    // The run holds this function until it ends, and then lets go of it.
    run_->AddTool(
        params.getTool(), [&runs = node_.runs, run = run_, program = FromWire(params.getProgram()),
                           agent = FromWire(params.getAgent())](const std::string& arguments) {
          return runs.Delegate(run, program, agent, ParseJson(arguments).at("prompt")).Promise();
        });
    return kj::READY_NOW;
  }

  kj::Promise<void> mcpServer(McpServerContext context) override {
    return WriteMcpServer(node_, FromWire(context.getParams().getId()),
                          context.getResults().initServer());
  }

 private:
  Node& node_;
  std::shared_ptr<Run> run_;
};

}  // namespace

rpc::Journal::Client ServeJournal(Node& node, std::shared_ptr<Run> run) {
  return kj::heap<JournalServer>(node, std::move(run));
}

}  // namespace splox
