#include "supervisor/tools/requests/hook_requests.h"

#include <nlohmann/json.hpp>

#include "images/digest.h"
#include "rpc/run_event.h"
#include "rpc/wire.h"
#include "supervisor/runs/providers.h"
#include "supervisor/sandboxes/audit_entry.h"
#include "supervisor/sandboxes/eval_fork.h"
#include "supervisor/store/harness_store.h"

namespace splox {
namespace {

constexpr size_t kLongestQuestion = 8 << 20;
constexpr size_t kHarnessIdDigits = 32;

// A harness is known by where it comes from, so its id outlasts sandboxes and edits.
std::string HarnessIdOf(const Sandbox& sandbox) {
  const Spec& spec = sandbox.spec();
  if (!spec.has_harness()) Fail("this sandbox has no harness.");
  const std::string& source = spec.harness                   ? spec.harness->source
                              : spec.harness_git.url.empty() ? spec.copy_of
                                                             : spec.harness_git.url;
  if (source.empty()) return HarnessStore::IdWithin(sandbox.id());
  images::Digest digest;
  digest.Add(sandbox.tenant() + "\n" + source);
  const std::string sum = digest.Finish();
  return sum.substr(sum.size() - kHarnessIdDigits);
}

// An object with the "provider", "endpoint" and "model" of the run that is to answer.
Json ModelOf(Store& store, const Request& request, const std::string& named) {
  std::string who = request.run->turn();
  if (named != request.run->id()) {
    who = store.LastEvent(RunOfCallersSandbox(store, request, named).id,
                          rpc::NameOf(rpc::EventType::kRunAgent));
  }
  if (MemberText(who, "provider").empty()) {
    Fail("t.llm uses the model of an agent's run, and this call is outside any.");
  }
  return ParseJson(who);
}

// Who pays for a call of t.llm, and within which budget. The caller does, unless it is a standing
// run that has named an agent's run.
std::pair<Payer, RunBudget> AccountOf(Store& store, const Request& request,
                                      const std::string& named) {
  Run& run = *request.run;
  if (run.events() != nullptr) return {*run.events()->payer, run.budget};
  if (named == run.id()) return {{.sandbox_name = run.sandbox().name()}, {}};
  const RunRecord record = RunOfCallersSandbox(store, request, named);
  return Deserialize<rpc::RunRequest>(record.request, [&](rpc::RunRequest::Reader wire) {
    return AccountOfRun(store, run.sandbox(), named, wire);
  });
}

// Records what one call of t.llm spends: in the events of its run, if that can still take any.
class HookSpending final : public rpc::UsageSink::Server {
 public:
  HookSpending(Store& store, std::shared_ptr<Run> run, Payer payer)
      : store_(store), run_(std::move(run)), payer_(std::move(payer)) {}

 private:
  kj::Promise<void> add(AddContext context) override {
    return store_.database().WhenWritable(
        [this, usage = FromWire(context.getParams().getUsage())] { Note(usage); });
  }

  void Note(const std::string& usage) {
    if (run_->events() == nullptr || run_->ended()) return store_.spending().Charge(payer_, usage);
    run_->events()->payer = payer_;  // The first hook is asked before any event names the agent.
    run_->events()->Append(
        {rpc::EncodeEvent(rpc::EventType::kModelUsed, {{"for", EncodeJsonString("t.llm")},
                                                       {"model", MemberText(usage, "model")},
                                                       {"usage", usage}})});
  }

  Store& store_;
  const std::shared_ptr<Run> run_;
  Payer payer_;
};

}  // namespace

Task<std::string> HookRequests::AskModelForHook(Request request) {
  Run& run = *request.run;
  const auto question = request.As<ModelQuestion>();
  const std::string named = question.run.value_or(run.id());
  const Json who = ModelOf(parts_.store, request, named);
  const std::string provider = who.at("provider");
  const std::string& prompt = question.prompt;
  const std::string model = question.model.value_or(who.at("model").get<std::string>());
  if (prompt.size() > kLongestQuestion) Fail("a prompt for t.llm is at most 8 MiB.");
  std::pair<Payer, RunBudget> account = AccountOf(parts_.store, request, named);
  if (account.first.agent.empty()) account.first.agent = who.value("agent", "");
  const std::string why = WhyRunMayNotSpend(parts_.store, account.second, run.sandbox().grants());
  if (!why.empty()) Fail(run.loop.budget_refusal = why);
  AuditEntry entry("sandbox", "llm", &run.sandbox());
  entry.Add("run", run.id()).Add("provider", provider).Add("model", model).WriteTo(parts_.audit);

  auto call = parts_.engine.client().completeRequest();
  call.setName(AsText(provider));
  call.setEndpoint(who.value("endpoint", false));
  WriteProvider(parts_.audit, run, provider, call.getEndpoint(), call.initProvider());
  call.setModel(AsText(model));
  call.setNeedsPrice(NeedsPrice(account.second, run.sandbox().grants()));
  call.setSpent(kj::heap<HookSpending>(parts_.store, request.run, account.first));
  call.setPrompt(AsText(run.secrets().Redact(prompt)));
  std::string text, usage;
  auto answered = call.send().then([&](auto reply) {
    text = FromWire(reply.getText());
    usage = FromWire(reply.getUsage());
  });
  const double seconds = run.config().hook_timeout;
  const bool is_in_time = co_await parts_.loop.Within(seconds, kj::mv(answered));
  if (!is_in_time) Fail(kj::str("t.llm got no answer within ", seconds, " s.").cStr());
  co_return ObjectText({{"text", EncodeJsonString(text)}, {"usage", usage}});
}

Task<std::string> TellHarnessId(Request request) {
  co_return EncodeJsonString(HarnessIdOf(request.run->sandbox()));
}

Task<std::string> HookRequests::ReadHarnessStore(Request request) {
  HarnessStore store(parts_.store.database());
  const Sandbox& sandbox = request.run->sandbox();
  const std::string key = request.As<StoreRead>().key;
  std::optional<std::string> json;
  if (IsEvalFork(sandbox)) json = store.Get(HarnessStore::IdWithin(sandbox.id()), key);
  if (!json) json = store.Get(HarnessIdOf(sandbox), key);
  co_return json.value_or("null");
}

Task<std::string> HookRequests::WriteHarnessStore(Request request) {
  const auto [key, json] = request.As<StoreWrite>();
  CheckJson(json);
  const Secrets& secrets = request.run->secrets();
  // Redacting it would store another value than the hook will expect.
  if (secrets.RedactName(key) != key || secrets.RedactJson(json, JsonPlace::kText) != json) {
    Fail("t.store does not keep the value of a secret. Nothing was stored.");
  }
  parts_.space.RequireReserve();
  HarnessStore store(parts_.store.database());
  const Sandbox& sandbox = request.run->sandbox();
  if (IsEvalFork(sandbox)) {
    // What a trial writes, a null too, hides the harness's value and goes with the fork.
    store.Set(HarnessStore::IdWithin(sandbox.id()), key, json);
  } else if (json == "null") {
    store.Remove(HarnessIdOf(sandbox), key);
  } else {
    store.Set(HarnessIdOf(sandbox), key, json);
  }
  co_return "null";
}

Task<std::string> AskRunningLoop(Request request) {
  if (!request.run->loop.ask) Fail("only an agent's run has a history.");
  auto asked = request.run->loop.ask(Dump(*request.arguments));
  co_return co_await asked;
}

Task<std::string> TellTurn(Request request) { co_return request.run->turn(); }

}  // namespace splox
