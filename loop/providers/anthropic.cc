#include "loop/providers/anthropic.h"

#include <algorithm>

#include "base/ascii.h"
#include "loop/providers/failure.h"
#include "loop/providers/pieces.h"
#include "loop/providers/settings.h"
#include "loop/providers/tool_schema.h"

namespace splox::loop {
namespace {

using Kind = Piece::Kind;
using Role = Message::Role;

// The later version of the API refuses sampling settings for every model.
constexpr char kVersionHeader[] = "anthropic-version: 2023-06-01";
constexpr char kBindingHeader[] = "anthropic-beta: thinking-binding-controls-2026-08-01";

// The API requires max_tokens, even for a model whose limit we do not know.
constexpr int64_t kDefaultMaxTokens = 32000;

constexpr SettingName kAnthropicSettings[] = {{"temperature", "temperature"},
                                              {"top_p", "top_p"},
                                              {"top_k", "top_k"},
                                              {"stop", "stop_sequences"}};

constexpr ThinkingBudget kAnthropicBudgets[] = {
    {"minimal", 1024}, {"low", 2048}, {"medium", 8192}, {"high", 16384}, {"max", 32000}};

constexpr std::pair<std::string_view, Message::Finish> kCutShort[] = {
    {"max_tokens", Message::Finish::kTokenLimit},
    {"refusal", Message::Finish::kFiltered},
};

Json TextBlock(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

Json ImageBlock(const Image& image) {
  return {{"type", "image"},
          {"source", {{"type", "base64"}, {"media_type", image.media_type}, {"data", image.data}}}};
}

Json ResultBlock(const Message& result, const std::string& id) {
  Json block = {{"type", "tool_result"}, {"tool_use_id", id}};
  if (result.failed) block["is_error"] = true;
  if (!IsBlank(result.text)) block["content"].push_back(TextBlock(result.text));
  for (const Image& image : result.images) block["content"].push_back(ImageBlock(image));
  return block;
}

Json EncodeMessages(const Prompt& prompt, const Settings& settings) {
  Turns turns("content", TextBlock);
  CallIds ids;
  for (const Message& message : prompt.messages) {
    if (message.role == Role::kTool) {
      turns.Add("user", ResultBlock(message, ids.OfResult(message.call_id)));
    } else if (message.role == Role::kUser) {
      if (!IsBlank(message.text)) turns.Add("user", TextBlock(message.text));
      for (const Image& image : message.images) turns.Add("user", ImageBlock(image));
    } else if (!IsBlank(message.text) || !message.calls.empty()) {
      for (Piece& piece : LayOut(message, settings.Wrote(message))) {
        if (piece.kind == Kind::kThought) {
          turns.Add("assistant", std::move(piece.kept));
        } else if (piece.kind == Kind::kCall) {
          turns.Add("assistant", {{"type", "tool_use"},
                                  {"id", ids.OfCall(piece.call.id)},
                                  {"name", PortableName(piece.call.name)},
                                  {"input", Verbatim(piece.call.arguments)}});
        } else if (!IsBlank(piece.text)) {
          turns.Add("assistant", TextBlock(piece.text));
        }
      }
    }
  }
  return turns.Take();
}

// Thinking with a token budget cannot begin in the middle of a turn, such as after a summary or a
// switch from another model.
bool TurnBeganUnthinking(const Json& messages) {
  const auto opens_with = [&](size_t at) -> const std::string& {
    return TextMember(Member(messages[at], "content").front(), "type");
  };
  size_t asked = messages.size() - 1;
  while (asked >= 2 && opens_with(asked) == "tool_result") asked -= 2;
  return asked + 1 < messages.size() && !opens_with(asked + 1).ends_with("thinking");
}

// True if the model will think.
bool AddThinking(const Settings& settings, const Json& messages, Json& body) {
  if (settings.Refuses("reasoning")) return false;
  if (settings.Thinks("budget")) {
    // A quarter of the tokens is left for the answer.
    const int64_t most = body["max_tokens"].get<int64_t>();
    const int64_t budget = std::min(settings.Budget(kAnthropicBudgets),
                                    std::max(most / 4 * 3, kAnthropicBudgets[0].tokens));
    if (budget == 0 || budget >= most || TurnBeganUnthinking(messages)) return false;
    body["thinking"] = {{"type", "enabled"}, {"budget_tokens", budget}};
  } else if (settings.effort() == "none") {
    body["thinking"] = {{"type", "disabled"}};
    return false;
  } else {
    if (settings.effort().empty() && !settings.Has("binds_prefix")) return false;
    if (!settings.effort().empty()) body["output_config"]["effort"] = settings.effort();
    body["thinking"] = {{"type", "adaptive"}};
    if (!settings.Refuses("thinking.display")) body["thinking"]["display"] = "summarized";
  }
  return true;
}

Json EncodeToolChoice(const Settings& settings) {
  if (!settings.chosen_tool().empty()) return {{"type", "tool"}, {"name", settings.chosen_tool()}};
  return {{"type", settings.tool_choice() == "required" ? "any" : settings.tool_choice()}};
}

// Sets cache breakpoints at three places: after the part that all of the agent's chats share, at
// the end of this request, and at the end of the previous request. The API would not find the last
// of these by itself after a round with many calls.
void MarkCache(const Json& ttl, Json& body, Json& messages) {
  const Json marker = {{"type", "ephemeral"}, {"ttl", ttl}};
  const char* shared = body.contains("system") ? "system" : "tools";
  if (body.contains(shared)) body[shared].back()["cache_control"] = marker;
  for (const size_t back : {1, 3}) {
    if (back > messages.size()) break;
    messages[messages.size() - back]["content"].back()["cache_control"] = marker;
  }
}

class AnthropicReader final : public PieceReader {
  bool ReadChunk(const Json& chunk) override {
    const std::string& type = TextMember(chunk, "type");
    uint64_t index = 0;
    ReadCount(chunk, "index", index);
    if (type == "message_start") ReadUsage(Member(Member(chunk, "message"), "usage"));
    if (type == "content_block_start") StartBlock(index, Member(chunk, "content_block"));
    if (type == "content_block_delta" && places_.contains(index)) {
      Extend(pieces_[places_[index]], Member(chunk, "delta"));
    }
    if (type == "message_delta") {
      ReadUsage(Member(chunk, "usage"));
      ReadStop(TextMember(Member(chunk, "delta"), "stop_reason"));
    }
    if (type != "message_stop") return false;
    ForgetUnsignedThoughts();
    return true;
  }

  bool has_finished() const override { return has_finished_; }
  void End(std::vector<Delta>& /*deltas*/) override { ForgetUnsignedThoughts(); }

  void ForgetUnsignedThoughts() {
    for (Piece& piece : pieces_) {
      const bool unsigned_thought = TextMember(piece.kept, "type") == "thinking" &&
                                    TextMember(piece.kept, "signature").empty();
      if (unsigned_thought && reply_.finish != Message::Finish::kComplete) piece.kept = nullptr;
    }
  }

  void StartBlock(uint64_t index, const Json& block) {
    const std::string& type = TextMember(block, "type");
    if (type == "text") {
      Write(Add(Kind::kText), TextMember(block, "text"));
    } else if (type == "tool_use") {
      const Json& input = Member(block, "input");
      Add(Kind::kCall).call = {Counted(TextMember(block, "id")), Counted(TextMember(block, "name")),
                               input.empty() ? "" : Counted(DumpJson(input))};
    } else if (type == "thinking" || type == "redacted_thinking") {
      Add(Kind::kThought).kept = CountedJson(block);
      Show(Delta::Kind::kReasoning, TextMember(block, "thinking"));
    } else {
      return;
    }
    places_[index] = pieces_.size() - 1;
  }

  void Extend(Piece& piece, const Json& delta) {
    if (piece.kind == Kind::kText) Write(piece, TextMember(delta, "text"));
    if (piece.kind == Kind::kCall)
      piece.call.arguments += Counted(TextMember(delta, "partial_json"));
    if (piece.kind != Kind::kThought) return;
    Show(Delta::Kind::kReasoning, TextMember(delta, "thinking"));
    for (const char* key : {"thinking", "signature"}) {
      if (!Member(delta, key).is_string()) continue;
      if (!piece.kept[key].is_string()) piece.kept[key] = "";
      piece.kept[key].get_ref<std::string&>() += Counted(TextMember(delta, key));
    }
  }

  void ReadStop(const std::string& reason) {
    if (reason == "schema_enforcement_failed") {
      throw ProviderFailure("stopped its reply with " + reason, true);
    }
    if (reason == "model_context_window_exceeded") throw WindowFilled(reply_.usage);
    has_finished_ |= !reason.empty();
    for (const auto& [name, finish] : kCutShort) {
      if (reason == name) reply_.finish = finish;
    }
  }

  void ReadUsage(const Json& given) {
    Usage& usage = reply_.usage;
    ReadCount(given, "input_tokens", uncached_tokens_);
    ReadCount(given, "cache_read_input_tokens", usage.cache_read_tokens);
    ReadCount(given, "cache_creation_input_tokens", usage.cache_write_tokens);
    ReadCount(given, "output_tokens", usage.output_tokens);
    ReadCount(Member(given, "output_tokens_details"), "thinking_tokens", usage.reasoning_tokens);
    usage.input_tokens = uncached_tokens_ + usage.cache_read_tokens + usage.cache_write_tokens;
  }

  std::map<uint64_t, size_t> places_;  // From a block's index to its piece.
  uint64_t uncached_tokens_ = 0;
  bool has_finished_ = false;
};

}  // namespace

HttpRequest EncodeAnthropicRequest(const Provider& provider, const Prompt& prompt,
                                   Settings& settings) {
  for (const char* unknown : {"seed", "modalities"}) settings.Drop(unknown);
  HttpRequest request{.url = BelowVersion(provider, "/v1", "/messages"),
                      .headers = {kVersionHeader}};
  if (!provider.api_key.empty()) request.headers.push_back("x-api-key: " + provider.api_key);

  Json messages = EncodeMessages(prompt, settings);
  Json body = {{"model", prompt.model}, {"stream", true}, {"max_tokens", kDefaultMaxTokens}};
  for (const Json* limit :
       {&settings.Trait("max_output_tokens"), &settings.Value("max_output_tokens")}) {
    if (limit->is_number()) body["max_tokens"] = *limit;
  }
  const bool thinks = AddThinking(settings, messages, body);
  if (thinks && settings.Has("binds_prefix")) {
    // Without this, the API refuses the request after a summary, an evicted image or a hook's edit.
    body["thinking"]["block_binding"]["prefix_mismatch_behavior"] = "drop_block";
    request.headers.emplace_back(kBindingHeader);
  }
  if (thinks || !settings.Value("temperature").is_null()) settings.Drop("top_p");
  if (thinks) {
    settings.Drop("temperature");
    settings.Drop("top_k");
  }
  settings.Write(kAnthropicSettings, body);
  if (thinks && settings.Thinks("budget") && settings.tool_choice() == "required") {
    settings.DropToolChoice();
  }
  if (!settings.tool_choice().empty()) body["tool_choice"] = EncodeToolChoice(settings);
  if (!IsBlank(prompt.system)) body["system"].push_back(TextBlock(std::string(prompt.system)));
  for (const Tool& tool : prompt.tools) {
    body["tools"].push_back({{"name", PortableName(tool.name)},
                             {"description", tool.description},
                             {"input_schema", AsObjectSchema(tool.input_schema)}});
  }
  if (const Json& ttl = settings.Value("cache_control"); !ttl.is_null()) {
    MarkCache(ttl, body, messages);
  }
  body["messages"] = std::move(messages);
  request.body = DumpJson(body);
  return request;
}

std::unique_ptr<ReplyReader> NewAnthropicReader() { return std::make_unique<AnthropicReader>(); }

}  // namespace splox::loop
