#include "loop/models.h"

#include "loop/events.h"

namespace splox::loop {

ModelChoice ModelChoice::With(const Overrides& other) const {
  ModelChoice changed = *this;
  if (!other.provider.empty() && other.provider != provider)
    changed = {other.provider, false, model};
  if (!other.model.empty()) changed.model = other.model;
  return changed;
}

Provider ReadProvider(const ModelChoice& choice, std::string asker, rpc::Provider::Reader wire) {
  return {.name = choice.provider,
          .endpoint = choice.endpoint,
          .api = FromWire(wire.getApi()),
          .base_url = FromWire(wire.getBaseUrl()),
          .api_key = FromWire(wire.getApiKey()),
          .script = FromWire(wire.getScript()),
          .script_path = FromWire(wire.getScriptPath()),
          .stall_seconds = wire.getStallSeconds(),
          .max_attempts = wire.getMaxAttempts(),
          .model_rules = FromWire(wire.getModelRules()),
          .agent = std::move(asker)};
}

asio::awaitable<Model*> Models::Open(ModelChoice choice) {
  const std::pair key(choice.provider, choice.endpoint);
  if (const auto found = open_.find(key); found != open_.end()) co_return found->second.get();
  auto request = store_.journal().providerRequest();
  request.setName(AsText(choice.provider));
  request.setEndpoint(choice.endpoint);
  const auto found = co_await rpc::Await(request.send());
  auto model = OpenModel(http_, ReadProvider(choice, agent_.name, found.getProvider()));
  // A transcript must never present a script's replies as a model's.
  if (model->scripted() && !open_.empty()) {
    const Agent chosen{.program = agent_.program,
                       .name = agent_.name,
                       .model = choice.model,
                       .provider = choice.provider,
                       .endpoint = choice.endpoint};
    store_.Append(AgentEvent(chosen, true));
  }
  co_return open_.emplace(key, std::move(model)).first->second.get();
}

asio::awaitable<void> HiddenProgress::Retrying(unsigned attempt, const std::string& reason,
                                               std::chrono::milliseconds delay) {
  if (shown_ != nullptr) co_await shown_->Retrying(attempt, reason, delay);
}

asio::awaitable<Message> AskOnce(HttpClient& http, Provider provider, std::string model,
                                 std::string question) {
  const std::unique_ptr<Model> asked = OpenModel(http, std::move(provider));
  const Message message{.text = std::move(question)};
  const Prompt prompt{model, "", "{}", {}, std::span(&message, 1)};
  HiddenProgress progress;
  Message reply = co_await asked->Ask(prompt, progress);
  if (reply.media.empty()) co_return reply;
  throw std::runtime_error(
      "the model answered with a picture or a sound, and t.llm returns only text. Call an agent "
      "with that model instead.");
}

}  // namespace splox::loop
