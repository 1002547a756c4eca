#include "loop/json.h"
#include "loop/providers/openai_chat.h"

namespace splox::loop {
namespace {

Json Same(const Json& value) { return value; }

Json Effort(const Json& reasoning) { return reasoning == "off" ? Json("none") : reasoning; }

Json TextOrAudio(const Json& modalities) {
  Json kept;
  for (const Json& modality : modalities) {
    if (modality == "text" || modality == "audio") kept.push_back(modality);
  }
  return kept;
}

struct Setting {
  const char* declared;
  const char* sent;
  Json (*translate)(const Json&);
};

// This API has no top_k, and caches without being asked.
constexpr Setting kSettings[] = {
    {"max_output_tokens", "max_completion_tokens", Same},
    {"temperature", "temperature", Same},
    {"top_p", "top_p", Same},
    {"seed", "seed", Same},
    {"stop", "stop", Same},
    {"reasoning", "reasoning_effort", Effort},
    {"modalities", "modalities", TextOrAudio},
};

void AddReplay(const std::string& replay, Json& holder) {
  if (!replay.empty()) holder.update(ParseJson(replay));
}

Json EncodeAssistant(const Message& message, bool own) {
  Json encoded = {{"role", "assistant"},
                  {"content", message.text.empty() ? Json() : Json(message.text)}};
  if (own) AddReplay(message.replay, encoded);
  for (const Call& call : message.calls) {
    Json& sent = encoded["tool_calls"].emplace_back(
        Json{{"id", call.id},
             {"type", "function"},
             {"function", {{"name", PortableName(call.name)}, {"arguments", call.arguments}}}});
    if (own) AddReplay(call.replay, sent);
  }
  return encoded;
}

void AddImages(const Message& result, Json& parts) {
  if (result.images.empty()) return;
  parts.push_back(
      {{"type", "text"}, {"text", "Attached to the result of call " + result.call_id + ":"}});
  for (const Image& image : result.images) {
    const std::string url = "data:" + image.media_type + ";base64," + image.data;
    parts.push_back({{"type", "image_url"}, {"image_url", {{"url", url}}}});
  }
}

Json EncodeMessages(const Prompt& prompt, const std::string& origin) {
  Json messages = Json::array();
  if (!prompt.system.empty()) messages.push_back({{"role", "system"}, {"content", prompt.system}});
  // Only a user's message can hold images, and none may come between the results of a round.
  Json images;
  const auto end_round = [&] {
    if (images.empty()) return;
    messages.push_back({{"role", "user"}, {"content", std::exchange(images, nullptr)}});
  };
  for (const Message& message : prompt.messages) {
    if (message.role != Message::Role::kTool) end_round();
    if (message.role == Message::Role::kUser) {
      messages.push_back({{"role", "user"}, {"content", message.text}});
    } else if (message.role == Message::Role::kTool) {
      messages.push_back(
          {{"role", "tool"}, {"tool_call_id", message.call_id}, {"content", message.text}});
      AddImages(message, images);
    } else if (!message.text.empty() || !message.calls.empty()) {  // Servers refuse an empty one.
      messages.push_back(EncodeAssistant(message, message.origin == origin));
    }
  }
  end_round();
  return messages;
}

Json EncodeTool(const Tool& tool) {
  return {{"type", "function"},
          {"function",
           {{"name", PortableName(tool.name)},
            {"description", tool.description},
            {"parameters", Verbatim(tool.input_schema)}}}};
}

}  // namespace

HttpRequest EncodeChatRequest(const Provider& provider, const Prompt& prompt) {
  const Json settings = ParseJson(prompt.settings);
  Json body = {
      {"model", prompt.model}, {"stream", true}, {"stream_options", {{"include_usage", true}}}};
  for (const auto& [declared, sent, translate] : kSettings) {
    if (Json value = translate(Member(settings, declared)); !value.empty()) {
      body[sent] = std::move(value);
    }
  }
  if (const Json& choice = Member(settings, "tool_choice");
      !choice.empty() && !prompt.tools.empty()) {
    body["tool_choice"] = choice;
  }
  for (const Tool& tool : prompt.tools) body["tools"].push_back(EncodeTool(tool));
  // Last, because an ordered object copies its members when it grows.
  body["messages"] = EncodeMessages(prompt, provider.Origin());

  HttpRequest request{.url = "/chat/completions", .body = DumpJson(body)};
  if (!provider.api_key.empty()) {
    request.headers.push_back("Authorization: Bearer " + provider.api_key);
  }
  return request;
}

}  // namespace splox::loop
