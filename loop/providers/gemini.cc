#include "loop/providers/gemini.h"

#include <curl/curl.h>

#include "base/ascii.h"
#include "loop/providers/failure.h"
#include "loop/providers/media.h"
#include "loop/providers/pieces.h"
#include "loop/providers/settings.h"
#include "loop/providers/tool_schema.h"

namespace splox::loop {
namespace {

using Kind = Piece::Kind;
using Role = Message::Role;

constexpr char kSignature[] = "thoughtSignature";

constexpr SettingName kGeminiSettings[] = {{"max_output_tokens", "maxOutputTokens"},
                                           {"temperature", "temperature"},
                                           {"top_p", "topP"},
                                           {"top_k", "topK"},
                                           {"stop", "stopSequences"}};

constexpr ThinkingBudget kGeminiBudgets[] = {
    {"minimal", 512}, {"low", 2048}, {"medium", 8192}, {"high", 16384}, {"max", 24576}};

// Any other reason is a slip of the model, such as a malformed call, and is worth another attempt.
constexpr std::pair<std::string_view, Message::Finish> kFinishes[] = {
    {"STOP", Message::Finish::kComplete},
    {"FUNCTION_CALL", Message::Finish::kComplete},  // Only from servers that imitate Gemini.
    {"MAX_TOKENS", Message::Finish::kTokenLimit},
    {"CONTINUATION", Message::Finish::kTokenLimit},
    {"SAFETY", Message::Finish::kFiltered},
    {"IMAGE_SAFETY", Message::Finish::kFiltered},
    {"RECITATION", Message::Finish::kFiltered},
    {"LANGUAGE", Message::Finish::kFiltered},
    {"BLOCKLIST", Message::Finish::kFiltered},
    {"PROHIBITED_CONTENT", Message::Finish::kFiltered},
    {"SPII", Message::Finish::kFiltered},
};

Json TextPart(const std::string& text) { return {{"text", text}}; }

class Contents {
 public:
  explicit Contents(const Settings& settings) : settings_(settings) {}

  Json Encode(std::span<const Message> messages) {
    for (const Message& message : messages) {
      if (message.role != Role::kTool) EndRound();
      if (message.role == Role::kTool) AddResult(message);
      if (message.role == Role::kAssistant) AddReply(message);
      if (message.role == Role::kUser && !message.text.empty()) {
        turns_.Add("user", TextPart(message.text));
        for (const Image& image : message.images) turns_.Add("user", ImagePart(image));
      }
    }
    EndRound();
    return turns_.Take();
  }

 private:
  static Json ImagePart(const Image& image) {
    return {{"inlineData", {{"mimeType", image.media_type}, {"data", image.data}}}};
  }

  void AddReply(const Message& message) {
    for (Piece& piece : LayOut(message, settings_.Wrote(message))) {
      Json part = std::move(piece.kept);
      if (piece.kind == Kind::kText) {
        if (piece.text.empty() && part.empty()) continue;
        part["text"] = std::move(piece.text);
      } else if (piece.kind == Kind::kCall) {
        if (asked_.empty() && settings_.Has("signs_calls") && !part.contains(kSignature)) {
          part[kSignature] = kForeignSignature;
        }
        Json& call = part["functionCall"];
        call["name"] = PortableName(piece.call.name);
        asked_[piece.call.id] = call;
        call["args"] = Verbatim(piece.call.arguments);
      }
      turns_.Add("model", std::move(part));
    }
  }

  void AddResult(const Message& result) {
    Json response = asked_[result.call_id];
    response["response"][result.failed ? "error" : "output"] = result.text;
    for (const Image& image : result.images) {
      Json& parts = settings_.Has("images_in_results") ? response["parts"] : images_;
      parts.push_back(ImagePart(image));
    }
    turns_.Add("user", {{"functionResponse", std::move(response)}});
  }

  void EndRound() {
    asked_.clear();
    for (Json& image : std::exchange(images_, nullptr)) turns_.Add("user", std::move(image));
  }

  const Settings& settings_;
  Turns turns_{"parts", TextPart};
  // For each call of this round: its name, and its id if Gemini made that id.
  std::map<std::string, Json> asked_;
  Json images_;
};

Json EncodeGeneration(const Settings& settings) {
  Json config = Json::object();
  settings.Write(kGeminiSettings, config);
  if (const Json& seed = settings.Value("seed"); seed.is_number()) {
    config["seed"] = static_cast<int32_t>(seed.get<int64_t>());
  }
  for (const Json& modality : settings.Value("modalities")) {
    config["responseModalities"].push_back(Uppercase(modality.get<std::string>()));
  }
  if (settings.effort().empty()) return config;
  Json& thinking = config["thinkingConfig"];
  if (settings.Thinks("budget")) {
    thinking["thinkingBudget"] = settings.Budget(kGeminiBudgets);
  } else {
    thinking["thinkingLevel"] = Uppercase(settings.effort());
  }
  if (settings.Value("reasoning") != "off") thinking["includeThoughts"] = true;
  return config;
}

std::string PathOf(std::string_view model) {
  if (model.starts_with("models/")) model.remove_prefix(model.find('/') + 1);
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, std::string(model).c_str(), 0), curl_free);
  return std::string("/models/") + escaped.get() + ":streamGenerateContent?alt=sse";
}

class GeminiReader final : public PieceReader {
  bool ReadChunk(const Json& chunk) override {
    ReadUsage(Member(chunk, "usageMetadata"));
    const std::string& blocked = TextMember(Member(chunk, "promptFeedback"), "blockReason");
    if (!blocked.empty()) throw PromptBlocked("blocked the prompt: " + blocked);
    const Json& candidates = Member(chunk, "candidates");
    if (!candidates.is_array() || candidates.empty()) return false;
    const Json& candidate = candidates.front();
    for (const Json& part : Member(Member(candidate, "content"), "parts")) ReadPart(part);
    const std::string& reason = TextMember(candidate, "finishReason");
    if (reason.empty()) return false;
    for (const auto& [name, finish] : kFinishes) {
      if (reason != name) continue;
      reply_.finish = finish;
      return true;
    }
    throw ProviderFailure("stopped its reply with " + reason, true);
  }

  void ReadPart(const Json& part) {
    const std::string& text = TextMember(part, "text");
    Json kept;
    if (part.contains(kSignature)) kept[kSignature] = Counted(TextMember(part, kSignature));
    // A picture in a thought is a draft of the one that follows.
    if (Member(part, "thought") != true) ReadMedia(part);
    if (const Json& call = Member(part, "functionCall"); call.is_object()) {
      const std::string id = Counted(TextMember(call, "id"));
      if (!id.empty()) kept["functionCall"]["id"] = id;
      const Json& arguments = Member(call, "args");
      Piece& piece = Add(Kind::kCall);
      piece.call = {id, Counted(TextMember(call, "name")),
                    arguments.is_null() ? "{}" : Counted(DumpJson(arguments))};
      piece.kept = std::move(kept);
    } else if (Member(part, "thought") == true) {
      Show(Delta::Kind::kReasoning, text);
      if (!kept.is_null()) Add(Kind::kThought).kept = CountedJson(part);
    } else if (!text.empty() || !kept.is_null()) {
      // A signature covers only its own part, so only unsigned parts are joined.
      const bool joins = kept.is_null() && !pieces_.empty() && pieces_.back().kind == Kind::kText &&
                         pieces_.back().kept.is_null();
      if (!joins) Add(Kind::kText).kept = std::move(kept);
      Write(pieces_.back(), text);
    }
  }

  void ReadMedia(const Json& part) {
    const Json& given = Member(part, "inlineData");
    AddMedia(reply_.media, Counted(TextMember(given, "mimeType")),
             Counted(TextMember(given, "data")));
    AddMediaAt(reply_.media, Counted(TextMember(Member(part, "fileData"), "fileUri")));
  }

  void ReadUsage(const Json& given) {
    Usage& usage = reply_.usage;
    ReadCount(given, "promptTokenCount", usage.input_tokens);
    ReadCount(given, "cachedContentTokenCount", usage.cache_read_tokens);
    ReadCount(given, "thoughtsTokenCount", usage.reasoning_tokens);
    ReadCount(given, "candidatesTokenCount", answer_tokens_);
    usage.output_tokens = answer_tokens_ + usage.reasoning_tokens;
  }

  uint64_t answer_tokens_ = 0;
};

}  // namespace

HttpRequest EncodeGeminiRequest(const Provider& provider, const Prompt& prompt,
                                Settings& settings) {
  Json body = {{"generationConfig", EncodeGeneration(settings)}};
  if (!prompt.system.empty()) {
    body["systemInstruction"]["parts"].push_back(TextPart(std::string(prompt.system)));
  }
  for (const Tool& tool : prompt.tools) {
    body["tools"][0]["functionDeclarations"].push_back(
        {{"name", PortableName(tool.name)},
         {"description", tool.description},
         {"parametersJsonSchema", AsObjectSchema(tool.input_schema)}});
  }
  if (const std::string& choice = settings.tool_choice(); !choice.empty()) {
    Json& calling = body["toolConfig"]["functionCallingConfig"];
    calling["mode"] = choice == "required" ? "ANY" : Uppercase(choice);
    if (!settings.chosen_tool().empty()) {
      calling["allowedFunctionNames"].push_back(settings.chosen_tool());
    }
  }
  body["contents"] = Contents(settings).Encode(prompt.messages);

  HttpRequest request{.url = BelowVersion(provider, "/v1beta", PathOf(prompt.model)),
                      .body = DumpJson(body)};
  if (!provider.api_key.empty()) request.headers.push_back("x-goog-api-key: " + provider.api_key);
  return request;
}

std::unique_ptr<ReplyReader> NewGeminiReader() { return std::make_unique<GeminiReader>(); }

}  // namespace splox::loop
