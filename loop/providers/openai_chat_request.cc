#include <algorithm>
#include <map>

#include "base/ascii.h"
#include "loop/json.h"
#include "loop/providers/openai_chat.h"
#include "loop/providers/pieces.h"
#include "loop/providers/settings.h"
#include "loop/providers/think_part.h"
#include "loop/providers/tool_schema.h"

namespace splox::loop {
namespace {

constexpr SettingName kChatSettings[] = {{"temperature", "temperature"},
                                         {"top_p", "top_p"},
                                         {"top_k", "top_k"},
                                         {"seed", "seed"},
                                         {"stop", "stop"},
                                         {"modalities", "modalities"}};

void AddReasoning(const Settings& settings, bool openrouter, Json& body) {
  const std::string& effort = settings.effort();
  if (effort.empty()) return;
  if (settings.Thinks("switch")) {
    body["thinking"]["type"] = effort == "none" ? "disabled" : "enabled";
  } else if (settings.Thinks("template")) {
    body["chat_template_kwargs"]["enable_thinking"] = effort != "none";
  } else if (openrouter) {
    body["reasoning"]["effort"] = effort;
  } else {
    body["reasoning_effort"] = effort;
  }
}

void AddReplay(const std::string& replay, Json& holder) {
  if (!replay.empty()) holder.update(ParseJson(replay));
}

Json EncodeAssistant(const Message& message, const Settings& settings) {
  const bool own = settings.Wrote(message);
  Json encoded = {{"role", "assistant"},
                  {"content", message.text.empty() ? Json() : Json(message.text)}};
  if (settings.SharesProviderWith(message)) AddReplay(message.replay, encoded);
  if (!own) encoded.erase("reasoning_details");
  if (settings.Has("needs_reasoning") && TextMember(encoded, "reasoning_content").empty()) {
    encoded["reasoning_content"] = " ";
  }
  if (encoded.contains(kThinkPartKey)) {
    encoded["content"] = TextMember(encoded, kThinkPartKey) + message.text;
    encoded.erase(kThinkPartKey);
  }
  for (const Call& call : message.calls) {
    Json& sent = encoded["tool_calls"].emplace_back(
        Json{{"id", call.id},
             {"type", "function"},
             {"function", {{"name", PortableName(call.name)}, {"arguments", call.arguments}}}});
    if (own) AddReplay(call.replay, sent);
    if (settings.Has("signs_calls") && &call == message.calls.data() &&
        !sent.contains("extra_content")) {
      sent["extra_content"]["google"]["thought_signature"] = kForeignSignature;
    }
  }
  return encoded;
}

void AddImages(const Message& result, const std::string& text, Json& parts) {
  parts.push_back({{"type", "text"}, {"text", text}});
  for (const Image& image : result.images) {
    parts.push_back({{"type", "image_url"}, {"image_url", {{"url", DataUrl(image)}}}});
  }
}

Json EncodeChatMessages(const Prompt& prompt, const Settings& settings) {
  Json messages = Json::array();
  if (!prompt.system.empty()) messages.push_back({{"role", "system"}, {"content", prompt.system}});
  // In some APIs only a user's message can hold images, and it may not come between the results of
  // a round. So the images are collected until the round ends.
  Json images;
  const auto end_round = [&] {
    if (images.empty()) return;
    messages.push_back({{"role", "user"}, {"content", std::exchange(images, nullptr)}});
  };
  for (const Message& message : prompt.messages) {
    if (message.role != Message::Role::kTool) end_round();
    if (message.role == Message::Role::kUser) {
      messages.push_back({{"role", "user"}, {"content", message.text}});
      if (message.images.empty()) continue;
      AddImages(message, message.text, messages.back()["content"] = Json::array());
    } else if (message.role == Message::Role::kTool) {
      messages.push_back(
          {{"role", "tool"}, {"tool_call_id", message.call_id}, {"content", message.text}});
      if (message.images.empty()) continue;
      if (settings.Has("images_in_results")) {
        AddImages(message, message.text, messages.back()["content"] = Json::array());
      } else {
        AddImages(message, "Attached to the result of call " + message.call_id + ":", images);
      }
    } else if (!IsBlank(message.text) || !message.calls.empty()) {
      // Servers refuse an empty message.
      messages.push_back(EncodeAssistant(message, settings));
    }
  }
  end_round();
  return messages;
}

// Replaces each call's id with nine letters or digits. The calls are numbered in order, so that the
// start of a history is the same in every request.
void ShortenCallIds(Json& messages) {
  constexpr size_t kFirstId = 100'000'000;
  std::map<std::string, std::string> ids;
  size_t next = kFirstId;
  for (Json& message : messages) {
    if (message.contains("tool_call_id"))
      message["tool_call_id"] = ids[TextMember(message, "tool_call_id")];
    if (!message.contains("tool_calls")) continue;
    for (Json& call : message["tool_calls"]) {
      std::string& id = ids[TextMember(call, "id")];
      call["id"] = id = std::to_string(next++);
    }
  }
}

// Puts a message of the model, with `filler` as its text, between each message of `role` and a
// user's message that follows it.
void PartFromUser(const char* role, const char* filler, Json& messages) {
  for (auto at = messages.begin(); at != messages.end(); ++at) {
    if (at == messages.begin() || (*at)["role"] != "user" || at[-1]["role"] != role) continue;
    at = messages.insert(at, Json{{"role", "assistant"}, {"content", filler}});
  }
}

Json EncodeTool(const Tool& tool) {
  return {{"type", "function"},
          {"function",
           {{"name", PortableName(tool.name)},
            {"description", tool.description},
            {"parameters", AsObjectSchema(tool.input_schema)}}}};
}

// Where `tool_choice` cannot name a tool, a call is required and only that tool is offered.
void AddTools(const Settings& settings, std::span<const Tool> tools, Json& body) {
  const std::string& chosen = settings.chosen_tool();
  const bool offers_all = chosen.empty() || settings.Has("names_forced_tool");
  if (!chosen.empty() && offers_all) {
    body["tool_choice"] = {{"type", "function"}, {"function", {{"name", chosen}}}};
  } else if (!settings.tool_choice().empty()) {
    body["tool_choice"] = settings.tool_choice();
  }
  for (const Tool& tool : tools) {
    if (offers_all || PortableName(tool.name) == chosen) body["tools"].push_back(EncodeTool(tool));
  }
}

}  // namespace

HttpRequest EncodeChatRequest(const Provider& provider, const Prompt& prompt, Settings& settings) {
  Json body = {{"model", prompt.model}, {"stream", true}};
  if (settings.Has("asks_for_usage")) body["stream_options"]["include_usage"] = true;
  settings.Write(kChatSettings, body);
  if (const Json& limit = settings.Value("max_output_tokens"); !limit.is_null()) {
    body[settings.Trait("token_limit_field").get<std::string>()] = limit;
  }
  // A request for sound must name a voice, and no other format can be streamed.
  if (const Json& wanted = settings.Value("modalities");
      std::count(wanted.begin(), wanted.end(), "audio") > 0) {
    body["audio"] = {{"voice", "alloy"}, {"format", "pcm16"}};
  }
  AddReasoning(settings, provider.IsOpenRouter(), body);
  if (const Json& ttl = settings.Value("cache_control"); !ttl.is_null()) {
    body["cache_control"] = {{"type", "ephemeral"}, {"ttl", ttl}};
  }
  AddTools(settings, prompt.tools, body);
  // The messages are added last, because an ordered object copies its members when it grows.
  body["messages"] = EncodeChatMessages(prompt, settings);
  if (settings.Has("short_call_ids")) ShortenCallIds(body["messages"]);
  if (!settings.Has("user_after_results"))
    PartFromUser("tool", "I have the results.", body["messages"]);
  if (settings.Has("alternates_roles")) PartFromUser("user", "Go on.", body["messages"]);

  HttpRequest request{.url = "/chat/completions", .body = DumpJson(body)};
  if (!provider.api_key.empty()) {
    request.headers.push_back("Authorization: Bearer " + provider.api_key);
  }
  return request;
}

}  // namespace splox::loop
