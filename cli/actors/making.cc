// The commands `actor up` and `actor create`.
#include "base/config_advice.h"
#include "cli/actors/reports.h"
#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/sandboxes/choice.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

void WriteDeclaredTrigger(const Json& declared, rpc::Trigger::Builder trigger) {
  trigger.setName(declared.value("name", ""));
  trigger.setMessage(declared.value("message", ""));
  if (!declared.contains("cron"))
    return trigger.initWebhook().setSecret(declared.value("secret", ""));
  auto schedule = trigger.initSchedule();
  schedule.setCron(declared.value("cron", ""));
  schedule.setTimeZone(declared.value("time_zone", ""));
}

// `declared` is as in Run.actors.
capnp::Response<rpc::Actor::InspectResults> PutActor(Connection& connection, SandboxChoice& choice,
                                                     const Json& declared) {
  auto request = connection.node().putActorRequest();
  request.setName(declared.value("name", ""));
  auto spec = request.initSpec();
  spec.setSandbox(choice.spec());
  spec.setProgram(declared.value("program", ""));
  spec.setAgent(declared.value("agent", ""));
  spec.setOverrides(DumpJson(declared.at("overrides")));
  spec.setDisplayName(declared.value("display_name", ""));
  spec.setRestartOnError(declared.value("restart_on_error", true));
  spec.setMaxRestarts(declared.value("max_restarts", spec.getMaxRestarts()));
  const Json triggers = declared.value("triggers", Json::array());
  auto list = spec.initTriggers(triggers.size());
  for (size_t i = 0; i < triggers.size(); ++i) WriteDeclaredTrigger(triggers[i], list[i]);

  auto put = connection.Wait(request.send());
  auto response = connection.Wait(put.getActor().inspectRequest().send());
  const auto info = response.getInfo();
  if (put.getExisted()) {
    Notify(kj::str("@", info.getName(), " exists, and keeps its sandbox as it is.").cStr());
  } else {
    auto sandbox = GetSandbox(connection.node(), info.getSandbox());
    choice.Populate(connection, sandbox);
  }
  for (const auto trigger : info.getSpec().getTriggers()) {
    if (!trigger.isWebhook() || trigger.getWebhook().getUrl().size() > 0) continue;
    Notify(kj::str("the webhook ", trigger.getName(),
                   " is closed until the config has a [gateway].", kRestartAdvice)
               .cStr());
  }
  return response;
}

int ActorUp(const Arguments& arguments) {
  if (!arguments.Has("DIR") && !ChoosesHarness(arguments)) {
    throw UsageError("actors are declared by a harness. Give its DIR, or --harness-git URL.");
  }
  SandboxChoice choice(arguments.Has("DIR") ? WithHarnessOfDir(arguments) : arguments);
  Connection& connection = Connection::Reach(arguments);
  auto sandbox = choice.Open(connection);
  auto run = sandbox.standingRunRequest().send().getRun();
  const Json declared =
      Json::parse(AsView(connection.Wait(run.actorsRequest().send()).getActors()));
  connection.Wait(sandbox.removeRequest().send());
  if (declared.empty()) {
    throw std::runtime_error(
        "the harness declares no actor. Call actor() from splox in a program, or use `splox-node "
        "actor create`.");
  }
  kj::Vector<capnp::Response<rpc::Actor::InspectResults>> responses;
  std::vector<rpc::ActorInfo::Reader> actors;
  KJ_ON_SCOPE_FAILURE(for (const auto info
                           : actors) {
    Notify(kj::str("@", info.getName(), " is up, although the rest failed.").cStr());
  });
  for (const Json& actor : declared)
    actors.push_back(responses.add(PutActor(connection, choice, actor)).getInfo());
  Print(ReportActors(actors, arguments.json()));
  return 0;
}

int CreateActor(const Arguments& arguments) {
  Json declared{{"name", arguments.Text("NAME")},
                {"program", arguments.Text("--program")},
                {"agent", arguments.Text("--agent")},
                {"restart_on_error", !arguments.Has("--no-restart")},
                {"overrides", Json::object()}};
  if (arguments.Has("--max-restarts")) declared["max_restarts"] = arguments.Count("--max-restarts");
  for (const std::string key : {"provider", "model"}) {
    if (arguments.Has("--" + key)) declared["overrides"][key] = arguments.Text("--" + key);
  }
  SandboxChoice choice(arguments);
  const auto response = PutActor(Connection::Reach(arguments), choice, declared);
  Print(ReportActor(response.getInfo(), {}, arguments.json()));
  return 0;
}

constexpr Option kUpOptions[] = {{"DIR", "", "The harness, unless SPEC has one"}};
constexpr Option kCreateActorOptions[] = {
    {"NAME", "", "What @NAME addresses", Option::kRequired},
    {"--program", "PROGRAM", "A folder of programs/ (default: the only one, or splox)"},
    {"--agent", "AGENT", "Who answers (default: the program's last declared agent)"},
    {"--provider", "SLUG", "Use this provider in place of the agent's own"},
    {"--model", "MODEL", "Use this model in place of the agent's own"},
    {"--max-restarts", "N", "Resume a run that fails this many times (default: 5)"},
    {"--no-restart", "", "Fail at the first run that does"},
};

}  // namespace

constexpr Command kActorUp{
    .name = "actor up",
    .usage = "[DIR] [SPEC]",
    .summary = "Make or update the actors that a harness declares",
    .details = "Each gets a sandbox of SPEC. One that exists keeps its sandbox, chat and mail.",
    .example = "splox-node actor up ./my-harness --allow api.github.com",
    .groups = {{"Arguments", kUpOptions}, kSpecGroup},
    .run = ActorUp,
};

constexpr Command kActorCreate{
    .name = "actor create",
    .usage = "NAME SPEC [OPTIONS]",
    .summary = "Make or update an actor that no harness declares",
    .details = "It has no triggers. Declare an actor for those.",
    .example = "splox-node actor create reviewer --harness ./my-harness --agent Coder",
    .groups = {{"Options", kCreateActorOptions}, kSpecGroup},
    .run = CreateActor,
};

}  // namespace splox::cli
