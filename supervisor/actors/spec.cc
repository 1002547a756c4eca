#include "supervisor/actors/spec.h"

#include <algorithm>

#include "base/errors.h"
#include "base/names.h"
#include "base/wording.h"
#include "rpc/wire.h"

namespace splox {
namespace {

constexpr size_t kMostTriggers = 64;

Trigger ReadTrigger(rpc::Trigger::Reader wire) {
  Trigger trigger{FromWire(wire.getName()), FromWire(wire.getMessage())};
  CheckName("trigger", trigger.name);
  if (wire.isWebhook()) {
    trigger.secret = FromWire(wire.getWebhook().getSecret());
    return trigger;
  }
  const std::string cron = FromWire(wire.getSchedule().getCron());
  const std::string zone = FromWire(wire.getSchedule().getTimeZone());
  trigger.cron.emplace(cron, zone);
  trigger.rule = trigger.name + " " + zone + " " + cron;
  if (trigger.message.empty()) Fail("the schedule " + Quoted(trigger.name) + " needs a message.");
  return trigger;
}

}  // namespace

ActorSpec ActorSpec::Read(rpc::ActorSpec::Reader wire) {
  ActorSpec spec{FromWire(wire.getProgram()), FromWire(wire.getAgent()),
                 FromWire(wire.getOverrides()),
                 wire.getRestartOnError() ? wire.getMaxRestarts() : 0};
  if (wire.getTriggers().size() > kMostTriggers) Fail("an actor has at most 64 triggers.");
  for (const auto entry : wire.getTriggers()) {
    Trigger trigger = ReadTrigger(entry);
    if (std::ranges::count(spec.triggers, trigger.name, &Trigger::name) > 0) {
      Fail("two triggers are called " + Quoted(trigger.name) + ". Rename one.");
    }
    spec.triggers.push_back(std::move(trigger));
  }
  return spec;
}

}  // namespace splox
