#include "importer/frameworks/ninetrix_triggers.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/cron.h"
#include "base/errors.h"
#include "base/split.h"
#include "base/wording.h"

namespace splox::importer {
namespace {

constexpr size_t kMostTriggers = 500;

// The node checks the expression again, but by then its line in the source is unknown.
std::string CheckedCron(const Value& cron) {
  std::string expression = Join(SplitWords(cron.Text(), " \t\r\n"), " ");
  try {
    Cron(expression, "").Next(0);
  } catch (const kj::Exception&) {
    cron.Fail(CurrentFailure());
  }
  return expression;
}

std::string FreeTriggerName(const Actor& actor, const std::string& wish) {
  Words taken;
  for (const Python& trigger : actor.triggers) taken.push_back(trigger.items[0].open);
  return Unique(wish, '-', [&](const std::string& name) { return Has(taken, Literal(name)); });
}

Python ReadSchedule(const Value& trigger, const Actor& actor, Plan& plan) {
  std::string message = trigger["message"].Text();
  if (IsBlank(message)) {
    message = "Do your scheduled task.";
    plan.Note(trigger, "It has no message, so it sends " + Literal(message));
  }
  plan.Note("The source gives its schedules no time zone. Add time_zone= to choose one.");
  return Call("schedule", {Str(FreeTriggerName(actor, "schedule")),
                           Str(CheckedCron(trigger["cron"])), Str(message)});
}

Python ReadWebhook(const Value& trigger, const Actor& actor, Plan& plan) {
  const std::string name = FreeTriggerName(actor, Slug(trigger["endpoint"].Text(), "webhook"));
  plan.Note(trigger, "Its address is now POST /hooks/" + actor.name + "/" + name +
                         " on the node's gateway, with a gateway key or the webhook's secret=.");
  trigger["port"].LeaveOut("Webhooks share one port: `listen` in the config's [gateway].");
  Keywords keywords;
  AddText(keywords, "message", trigger["message"].Text());
  return Call("webhook", {Str(name)}, keywords);
}

}  // namespace

std::string KnownAgent(const Value& name, const Words& agents) {
  std::string text = name.Text();
  if (!Has(agents, text)) {
    name.Fail("there is no agent " + Literal(text) + "." + Suggestion(text, agents));
  }
  return text;
}

Actor& ActorOf(const std::string& agent, const Value& where, Plan& plan) {
  const auto found = std::ranges::find(plan.actors, agent, &Actor::agent);
  return found != plan.actors.end() ? *found : plan.AddActor(agent, agent, where);
}

void ReadTriggers(const Value& triggers, const std::string& owner, const Words& agents,
                  Plan& plan) {
  for (const Value& trigger : triggers.Items()) {
    const std::string type = trigger["type"].Choice({"webhook", "schedule", "channel"});
    if (type.empty()) trigger.Fail("it needs a type: webhook, schedule or channel.");
    if (type == "channel") {
      trigger.LeaveOut(
          "There are no chat channels here. Have the channel's bot call a webhook(), "
          "or pipe its messages to `splox-node actor feed`.");
      continue;
    }
    const Value target = trigger["target_agent"];
    Actor& actor =
        ActorOf(target.Text().empty() ? owner : KnownAgent(target, agents), trigger, plan);
    if (actor.triggers.size() == kMostTriggers) trigger.Fail("there are more than 500 triggers.");
    actor.triggers.push_back(type == "schedule" ? ReadSchedule(trigger, actor, plan)
                                                : ReadWebhook(trigger, actor, plan));
    for (const char* key : {"endpoint", "cron", "port", "channels", "bot", "session_mode",
                            "verbose", "allowed_ids", "reject_message"}) {
      trigger[key].IfUnread("It is for another type of trigger.");
    }
  }
}

}  // namespace splox::importer
