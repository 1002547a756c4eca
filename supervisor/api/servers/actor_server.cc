#include "supervisor/api/servers/actor_server.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/log.h"
#include "rpc/cancellation.h"
#include "rpc/wire.h"
#include "supervisor/api/servers/audited.h"
#include "supervisor/api/servers/run_server.h"
#include "supervisor/store/tenant_names.h"

namespace splox {
namespace {

constexpr uint32_t kMostListedMessages = 10'000;

AuditEntry EntryAbout(const Actor& actor, const std::string& client, const char* action) {
  const std::string name = WithoutTenant(actor.record().name);
  AuditEntry entry(client, action);
  entry.About(WithTenant("actor-" + name, TenantOf(actor.record().name))).Add("actor", name);
  return entry;
}

std::string AnswerOf(Store& store, const std::string& run) {
  const uint64_t count = store.EventCount(run);
  if (count == 0) return "";
  const Json last = ParseJson(store.Events(run, count - 1, count).at(0));
  const Json error = last.value("error", Json());
  return error.is_object() ? error.value("message", "") : last.value("text", "");
}

class ActorServer final : public Audited<rpc::Actor> {
 public:
  ActorServer(Node& node, ClientPtr client, std::shared_ptr<Actor> actor)
      : Audited(node, std::move(client), nullptr), actor_(std::move(actor)) {}

 protected:
  kj::Promise<void> inspect(InspectContext context) override {
    WriteActorInfo(node_, *actor_, *client_, context.getResults().initInfo());
    return kj::READY_NOW;
  }

  kj::Promise<void> send(SendContext context) override {
    const auto params = context.getParams();
    return SendTo(node_, actor_, client_->name, FromWire(params.getMessage()),
                  FromWire(params.getKey()))
        .then([context](const Actor::Delivery& delivery) mutable {
          WriteDelivery(delivery, context.getResults());
        });
  }

  kj::Promise<void> mail(MailContext context) override {
    actor_->RequirePresent();
    auto list = [name = actor_->record().name,
                 limit = std::min(context.getParams().getLimit(), kMostListedMessages)](
                    Database& reader) { return Mail(reader).Latest(name, limit); };
    return node_.store.database()
        .Read<std::vector<ActorMessage>>(node_.loop, std::move(list))
        .then([context](const std::vector<ActorMessage>& messages) mutable {
          auto wire = context.getResults().initLetters(messages.size());
          for (size_t i = 0; i < messages.size(); ++i) WriteActorMessage(messages[i], wire[i]);
        });
  }

  kj::Promise<void> awaitRun(AwaitRunContext context) override { return AwaitRun(context); }
  Task<void> AwaitRun(AwaitRunContext context) {
    rpc::AllowCancellation(context);
    const ActorMessage message =
        co_await actor_->Await(static_cast<int64_t>(context.getParams().getLetter()), true);
    if (message.run.empty()) Fail("the message was withdrawn.");
    const auto run = node_.runs.Find(message.run);
    context.getResults().setRun(
        run ? ServeRun(node_, client_, run, nullptr)
            : ServeStoredRun(node_, client_, node_.runs.Record(message.run)));
  }

  kj::Promise<void> awaitAnswer(AwaitAnswerContext context) override {
    return AwaitAnswer(context);
  }
  Task<void> AwaitAnswer(AwaitAnswerContext context) {
    rpc::AllowCancellation(context);
    const ActorMessage message =
        co_await actor_->Await(static_cast<int64_t>(context.getParams().getLetter()), false);
    WriteActorMessage(message, context.getResults().initLetter());
    context.getResults().getLetter().setAnswer(AsText(AnswerOf(node_.store, message.run)));
  }

  kj::Promise<void> withdraw(WithdrawContext context) override {
    actor_->Withdraw(static_cast<int64_t>(context.getParams().getLetter()));
    return Done("withdraw");
  }

  kj::Promise<void> stop(StopContext) override {
    actor_->Halt("stopped");
    return Done("stopActor");
  }

  kj::Promise<void> start(StartContext) override {
    actor_->Halt("");
    return Done("startActor");
  }

  kj::Promise<void> remove(RemoveContext) override {
    actor_->RequirePresent();
    return node_.actors.Remove(actor_).Promise().then(
        [this] { EntryAbout(*actor_, client_->name, "removeActor").WriteTo(node_.audit); });
  }

 private:
  kj::Promise<void> Done(const char* action) {
    EntryAbout(*actor_, client_->name, action).WriteTo(node_.audit);
    return node_.store.database().Sync(node_.loop);
  }

  const std::shared_ptr<Actor> actor_;
};

class WebhooksServer final : public rpc::Webhooks::Server {
 public:
  explicit WebhooksServer(Node& node) : node_(node) {}

 protected:
  kj::Promise<void> find(FindContext context) override {
    const std::string name = FromWire(context.getParams().getActor());
    const Trigger* trigger = FindWebhook(name, FromWire(context.getParams().getTrigger()));
    if (trigger == nullptr) return kj::READY_NOW;
    auto results = context.getResults();
    try {
      if (!trigger->secret.empty())
        results.setSecret(
            AsText(node_.tenants.GrantsOf(TenantOf(name)).ReadSecret(trigger->secret)));
    } catch (...) {  // The caller is not authenticated yet.
      log::Warning("the webhook ", trigger->name, " of ", name, " is closed: ", CurrentFailure());
      return kj::READY_NOW;
    }
    results.setFound(true);
    results.setTenant(AsText(TenantOf(name)));
    return kj::READY_NOW;
  }

  kj::Promise<void> deliver(DeliverContext context) override {
    const auto params = context.getParams();
    const std::string name = FromWire(params.getActor()), body = FromWire(params.getBody()),
                      key = FromWire(params.getKey());
    const Trigger* trigger = FindWebhook(name, FromWire(params.getTrigger()));
    if (trigger == nullptr) Fail("there is no such webhook any more.");
    const std::string source = "webhook:" + trigger->name;
    const std::string message =
        trigger->message + (trigger->message.empty() || body.empty() ? "" : "\n\n") + body;
    const std::shared_ptr<Actor> actor = node_.actors.Get(name);
    const auto client = std::make_shared<Client>(Client{source, TenantOf(name)});
    context.getResults().setActor(ServeActor(node_, client, actor));
    return SendTo(node_, actor, source, message, key.empty() ? "" : source + ":" + key)
        .then([context](const Actor::Delivery& delivery) mutable {
          WriteDelivery(delivery, context.getResults());
        });
  }

 private:
  const Trigger* FindWebhook(const std::string& actor, const std::string& name) const {
    const auto found = node_.actors.all().find(actor);
    if (found == node_.actors.all().end()) return nullptr;
    const auto& triggers = found->second->spec().triggers;
    const auto trigger = std::ranges::find(triggers, name, &Trigger::name);
    return trigger == triggers.end() || trigger->cron ? nullptr : &*trigger;
  }

  Node& node_;
};

}  // namespace

rpc::Actor::Client ServeActor(Node& node, ClientPtr client, std::shared_ptr<Actor> actor) {
  return kj::heap<ActorServer>(node, std::move(client), std::move(actor));
}

rpc::Webhooks::Client ServeWebhooks(Node& node) { return kj::heap<WebhooksServer>(node); }

kj::Promise<Actor::Delivery> SendTo(Node& node, std::shared_ptr<Actor> actor, std::string source,
                                    std::string message, std::string key) {
  return node.store.database().WhenWritable([=, &node, message = std::move(message)] {
    Actor::Delivery delivery = actor->Deliver(message, source, key);
    if (!delivery.repeated) {
      EntryAbout(*actor, source, "send")
          .Add("letter", std::to_string(delivery.message.id))
          .WriteTo(node.audit);
    }
    auto undo = [actor, delivery](kj::Exception&& failure) -> kj::Promise<Actor::Delivery> {
      if (!delivery.repeated) actor->UndoDelivery(delivery.message.id);
      return kj::mv(failure);
    };
    // A repeated message waits too, since its first delivery may not be on disk yet.
    return node.store.database().Sync(node.loop).then(
        [delivery] { return kj::Promise<Actor::Delivery>(delivery); }, kj::mv(undo));
  });
}

void WriteActorInfo(Node& node, Actor& actor, const Client& client, rpc::ActorInfo::Builder info) {
  actor.RequirePresent();
  const ActorRecord& record = actor.record();
  info.setName(AsText(client.Shown(record.name)));
  info.setState(AsText(actor.state()));
  info.setError(AsText(ValidText(actor.error())));
  info.setChat(AsText(record.chat));
  info.setUnanswered(actor.mail().CountOpen(record.name));
  Deserialize<rpc::ActorSpec>(record.spec, [&](auto spec) { info.setSpec(spec); });
  if (const auto sandbox = node.sandboxes.FindById(record.sandbox_id)) {
    info.setSandbox(AsText(client.Shown(sandbox->name())));
    WriteSpec(sandbox->spec(), info.getSpec().initSandbox());
  }
  for (size_t i = 0; const Trigger& trigger : actor.spec().triggers) {
    auto wire = info.getSpec().getTriggers()[i++];
    if (trigger.cron) {
      wire.getSchedule().setNext(trigger.cron->Next(NowMilliseconds()));
    } else {
      const std::string& base = node.gateway_url;
      wire.getWebhook().setUrl(base.empty() ? ""
                                            : base + "/hooks/" + record.name + "/" + trigger.name);
    }
  }
}

void WriteActorMessage(const ActorMessage& message, rpc::Letter::Builder wire) {
  wire.setId(message.id);
  wire.setKey(AsText(ValidText(message.key)));
  wire.setSource(AsText(message.source));
  wire.setMessage(AsText(message.text));
  wire.setReceivedAt(message.received_at);
  wire.setStatus(AsText(message.status));
  wire.setRun(AsText(message.run));
  wire.setRestarts(message.restarts);
}

}  // namespace splox
