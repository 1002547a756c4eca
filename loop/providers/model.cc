#include "loop/providers/model.h"

#include "loop/providers/anthropic.h"
#include "loop/providers/gemini.h"
#include "loop/providers/informed_model.h"
#include "loop/providers/openai_chat.h"
#include "loop/providers/openai_responses.h"
#include "loop/providers/script.h"
#include "loop/providers/streamed_model.h"

namespace splox::loop {
namespace {

constexpr std::string_view kScriptApi = "script";

constexpr std::pair<std::string_view, Dialect> kDialects[] = {
    {"anthropic", {EncodeAnthropicRequest, NewAnthropicReader}},
    {"gemini", {EncodeGeminiRequest, NewGeminiReader}},
    {"openai-chat", {EncodeChatRequest, NewChatReader}},
    {"openai-responses", {EncodeResponsesRequest, NewResponsesReader}},
};

class ScriptedModel final : public Model {
 public:
  explicit ScriptedModel(const Provider& provider)
      : script_(provider.script, provider.script_path, provider.agent),
        origin_(provider.Origin()) {}

  asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) override {
    Message reply = script_.Reply(prompt.iteration);
    reply.origin = origin_;
    const Delta whole{Delta::Kind::kText, reply.text};
    if (!whole.text.empty()) co_await progress.Show(whole);
    co_return reply;
  }

  bool scripted() const override { return true; }

 private:
  Script script_;
  std::string origin_;
};

std::unique_ptr<Model> OpenApi(HttpClient& http, const Provider& provider) {
  if (provider.api == kScriptApi) return std::make_unique<ScriptedModel>(provider);
  std::string known;
  for (const auto& [api, dialect] : kDialects) {
    if (provider.api == api) return OpenStreamedModel(http, provider, dialect);
    known.append(api).append(", ");
  }
  throw std::runtime_error(provider.Section() + " has api = \"" + provider.api +
                           "\", which this node does not speak. Use one of: " + known +
                           std::string(kScriptApi) + ".");
}

}  // namespace

std::unique_ptr<Model> OpenModel(HttpClient& http, Provider provider) {
  std::unique_ptr<Model> model = OpenApi(http, provider);
  return WithFacts(std::move(model), http, std::move(provider));
}

}  // namespace splox::loop
