#include "cli/actors/reports.h"

#include <chrono>
#include <cmath>

#include "base/clock.h"
#include "cli/json_line.h"
#include "cli/node/connection.h"

namespace splox::cli {
namespace {

Json TriggerJson(rpc::Trigger::Reader trigger) {
  Json json{{"name", AsView(trigger.getName())}, {"message", AsView(trigger.getMessage())}};
  if (trigger.isSchedule()) {
    const auto schedule = trigger.getSchedule();
    json.update({{"cron", AsView(schedule.getCron())},
                 {"time_zone", AsView(schedule.getTimeZone())},
                 {"next", schedule.getNext()}});
  } else {
    const auto webhook = trigger.getWebhook();
    json.update({{"secret", OrNull(AsView(webhook.getSecret()))},
                 {"url", OrNull(AsView(webhook.getUrl()))}});
  }
  return json;
}

Json ActorJson(rpc::ActorInfo::Reader info) {
  const auto spec = info.getSpec();
  Json triggers = Json::array();
  for (const auto trigger : spec.getTriggers()) triggers.push_back(TriggerJson(trigger));
  return {{"name", AsView(info.getName())},
          {"display_name", OrNull(AsView(spec.getDisplayName()))},
          {"state", AsView(info.getState())},
          {"error", OrNull(AsView(info.getError()))},
          {"unanswered", info.getUnanswered()},
          {"sandbox", OrNull(AsView(info.getSandbox()))},
          {"chat", AsView(info.getChat())},
          {"program", OrNull(AsView(spec.getProgram()))},
          {"agent", OrNull(AsView(spec.getAgent()))},
          {"overrides",
           Json::parse(spec.getOverrides().size() > 0 ? AsView(spec.getOverrides()) : "{}")},
          {"restart_on_error", spec.getRestartOnError()},
          {"max_restarts", spec.getMaxRestarts()},
          {"triggers", triggers}};
}

Json MessageJson(rpc::Letter::Reader message) {
  return {{"letter", message.getId()},
          {"status", AsView(message.getStatus())},
          {"run", OrNull(AsView(message.getRun()))},
          {"source", AsView(message.getSource())},
          {"key", OrNull(AsView(message.getKey()))},
          {"message", AsView(message.getMessage())},
          {"received_at", message.getReceivedAt()},
          {"restarts", message.getRestarts()}};
}

std::string DescribeTrigger(rpc::Trigger::Reader trigger) {
  if (trigger.isWebhook()) {
    const std::string url = trigger.getWebhook().getUrl();
    return url.empty() ? "a webhook, closed until the config has a [gateway]" : "POST " + url;
  }
  const auto schedule = trigger.getSchedule();
  const auto wait = std::chrono::milliseconds(schedule.getNext() - NowMilliseconds());
  return kj::str(schedule.getCron(), " ", schedule.getTimeZone(), ", next in ",
                 FormatDuration(
                     std::max(1.0, std::ceil(std::chrono::duration<double>(wait).count())) * 1000))
      .cStr();
}

std::string AgentOf(rpc::ActorSpec::Reader spec) {
  return spec.getAgent().size() > 0 ? spec.getAgent().cStr() : "(the default)";
}

}  // namespace

std::string ReportActors(const std::vector<rpc::ActorInfo::Reader>& actors, bool json) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows{{"ACTOR", "STATE", "AGENT", "UNANSWERED", "TRIGGERS"}};
  for (const auto info : actors) {
    list.push_back(ActorJson(info));
    std::string triggers;
    for (const auto trigger : info.getSpec().getTriggers()) {
      triggers.append(triggers.empty() ? "" : ", ").append(trigger.getName());
    }
    rows.push_back({kj::str("@", info.getName()).cStr(), info.getState(), AgentOf(info.getSpec()),
                    std::to_string(info.getUnanswered()), triggers.empty() ? "-" : triggers});
  }
  return json ? JsonLine(list) : actors.empty() ? "No actors.\n" : Table(rows);
}

std::string ReportActor(rpc::ActorInfo::Reader info, capnp::List<rpc::Letter>::Reader messages,
                        bool json) {
  Json whole = ActorJson(info);
  whole["mail"] = Json::array();
  std::vector<std::vector<std::string>> mail{
      {"LETTER", "STATUS", "FROM", "RECEIVED", "RUN", "MESSAGE"}};
  for (const auto message : messages) {
    whole["mail"].push_back(MessageJson(message));
    mail.push_back({std::to_string(message.getId()), message.getStatus(), message.getSource(),
                    Ago(message.getReceivedAt()),
                    message.getRun().size() > 0 ? message.getRun().cStr() : "-",
                    OneLine(AsView(message.getMessage()), 40)});
  }
  if (json) return JsonLine(whole);
  const auto spec = info.getSpec();
  std::vector<std::vector<std::string>> rows{
      {"Actor", kj::str("@", info.getName(), "  ", spec.getDisplayName()).cStr()},
      {"State", info.getState()}};
  if (info.getError().size() > 0) rows.push_back({"Because", info.getError()});
  rows.push_back({"Agent", AgentOf(spec)});
  if (!whole["overrides"].empty())
    rows.push_back({"Overrides", OneLine(DumpJson(whole["overrides"]), 200)});
  rows.push_back({"Sandbox", info.getSandbox().size() > 0 ? info.getSandbox().cStr() : "removed"});
  rows.push_back({"Chat", info.getChat()});
  rows.push_back(
      {"Restarts", spec.getRestartOnError()
                       ? "up to " + std::to_string(spec.getMaxRestarts()) + " for a message"
                       : "none"});
  for (const auto trigger : spec.getTriggers()) {
    rows.push_back({"Trigger", trigger.getName().cStr() + (": " + DescribeTrigger(trigger))});
  }
  return Table(rows) + (messages.size() > 0 ? "\n" + Table(mail) : "");
}

std::string ReportDelivery(rpc::Letter::Reader message, bool repeated, bool json) {
  Json whole = MessageJson(message);
  whole["repeated"] = repeated;
  if (json) return JsonLine(whole);
  return "Message " + std::to_string(message.getId()) +
         (repeated ? " has this key already.\n" : " is in the mailbox.\n");
}

}  // namespace splox::cli
