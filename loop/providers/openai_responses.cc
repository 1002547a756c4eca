#include "loop/providers/openai_responses.h"

#include "loop/providers/failure.h"
#include "loop/providers/media.h"
#include "loop/providers/pieces.h"
#include "loop/providers/settings.h"
#include "loop/providers/tool_schema.h"

namespace splox::loop {
namespace {

using Kind = Piece::Kind;
using Role = Message::Role;

constexpr int kLeastOutputTokens = 16;

constexpr SettingName kResponsesSettings[] = {
    {"max_output_tokens", "max_output_tokens"}, {"temperature", "temperature"}, {"top_p", "top_p"}};

Json EncodeOutput(const Message& result) {
  if (result.images.empty()) return result.text;
  Json parts;
  parts.push_back({{"type", "input_text"}, {"text", result.text}});
  for (const Image& image : result.images) {
    parts.push_back({{"type", "input_image"}, {"image_url", DataUrl(image)}, {"detail", "auto"}});
  }
  return parts;
}

Json EncodePiece(Piece piece, CallIds& ids) {
  Json item = std::move(piece.kept);
  if (piece.kind == Kind::kCall) {
    item["type"] = "function_call";
    item["call_id"] = ids.OfCall(piece.call.id);
    item["name"] = PortableName(piece.call.name);
    item["arguments"] = std::move(piece.call.arguments);
  } else if (piece.kind == Kind::kText) {
    item["type"] = "message";
    item["role"] = "assistant";
    item["content"].push_back(
        {{"type", "output_text"}, {"text", piece.text}, {"annotations", Json::array()}});
  }
  return item;
}

Json EncodeInput(const Prompt& prompt, const Settings& settings, bool reasons) {
  Json items = Json::array();
  CallIds ids;
  for (const Message& message : prompt.messages) {
    if (message.role == Role::kUser) {
      items.push_back({{"role", "user"}, {"content", EncodeOutput(message)}});
    } else if (message.role == Role::kTool) {
      items.push_back({{"type", "function_call_output"},
                       {"call_id", ids.OfResult(message.call_id)},
                       {"output", EncodeOutput(message)}});
    } else {
      for (Piece& piece : LayOut(message, reasons && settings.Wrote(message))) {
        items.push_back(EncodePiece(std::move(piece), ids));
      }
    }
  }
  return items;
}

// Deltas are only displayed. The reply is built from the finished items, because the first copy of
// an item can be partial.
class ResponsesReader final : public PieceReader {
  bool ReadChunk(const Json& chunk) override {
    const std::string& type = TextMember(chunk, "type");
    const Json& response = Member(chunk, "response");
    if (type == "response.output_text.delta" || type == "response.refusal.delta") {
      unfinished_text_ += Counted(TextMember(chunk, "delta"));
      Show(Delta::Kind::kText, TextMember(chunk, "delta"));
    } else if (type == "response.reasoning_summary_text.delta" ||
               type == "response.reasoning_text.delta") {
      Show(Delta::Kind::kReasoning, TextMember(chunk, "delta"));
    } else if (type == "response.output_item.done") {
      ReadItem(Member(chunk, "item"));
    } else if (type == "response.failed") {
      ReadUsage(Member(response, "usage"));
      throw ExplainStreamError(DumpJson({{"error", Member(response, "error")}}));
    } else if (type == "response.completed" || type == "response.incomplete") {
      Finish(response);
      return true;
    }
    return false;
  }

  void ReadItem(const Json& item) {
    ++items_read_;
    const std::string& type = TextMember(item, "type");
    if (type == "reasoning") {
      // The provider stores nothing, so it would not recognise this item later, nor the ids that
      // depend on it.
      if (TextMember(item, "encrypted_content").empty()) {
        keeps_ids_ = false;
      } else {
        Add(Kind::kThought).kept = CountedJson(item);
      }
    } else if (type == "message") {
      ReadMessage(item);
    } else if (type == "image_generation_call") {
      const std::string format = Counted(TextMember(item, "output_format"));
      AddMedia(reply_.media, "image/" + (format.empty() ? "png" : format),
               Counted(TextMember(item, "result")));
    } else if (type == "function_call") {
      Piece& piece = Add(Kind::kCall);
      piece.call = {Counted(TextMember(item, "call_id")), Counted(TextMember(item, "name")),
                    Counted(TextMember(item, "arguments"))};
      piece.kept = Envelope(item);
    }
  }

  void ReadMessage(const Json& item) {
    Piece& piece = Add(Kind::kText);
    piece.kept = Envelope(item);
    std::string text;
    for (const Json& part : Member(item, "content")) {
      text.append(TextMember(part, "text")).append(TextMember(part, "refusal"));
    }
    const std::string shown = std::exchange(unfinished_text_, "");
    piece.text = text.empty() ? shown : text;
    if (text.starts_with(shown)) Show(Delta::Kind::kText, Counted(text.substr(shown.size())));
  }

  Json Envelope(const Json& item) {
    Json kept;
    for (const std::string_view key : {"id", "status", "phase"}) {
      if (!Member(item, key).is_string() || (key == "id" && !keeps_ids_)) continue;
      kept[std::string(key)] = Counted(TextMember(item, key));
    }
    return kept;
  }

  void Finish(const Json& response) {
    ReadUsage(Member(response, "usage"));
    if (const Json& output = Member(response, "output"); output.is_array()) {
      while (items_read_ < output.size()) ReadItem(output[items_read_]);
    }
    if (!unfinished_text_.empty()) Add(Kind::kText).text = unfinished_text_;
    const std::string& cut = TextMember(Member(response, "incomplete_details"), "reason");
    if (cut == "content_filter") {
      reply_.finish = Message::Finish::kFiltered;
    } else if (cut == "max_output_tokens") {
      reply_.finish = Message::Finish::kTokenLimit;
    } else if (TextMember(response, "status") == "incomplete") {
      throw ProviderFailure("left its reply incomplete: " + cut, true);
    }
  }

  void ReadUsage(const Json& given) {
    Usage& usage = reply_.usage;
    ReadCount(given, "input_tokens", usage.input_tokens);
    ReadCount(given, "output_tokens", usage.output_tokens);
    const Json& input = Member(given, "input_tokens_details");
    ReadCount(input, "cached_tokens", usage.cache_read_tokens);
    ReadCount(input, "cache_write_tokens", usage.cache_write_tokens);
    ReadCount(Member(given, "output_tokens_details"), "reasoning_tokens", usage.reasoning_tokens);
  }

  std::string unfinished_text_;
  size_t items_read_ = 0;
  bool keeps_ids_ = true;
};

}  // namespace

HttpRequest EncodeResponsesRequest(const Provider& provider, const Prompt& prompt,
                                   Settings& settings) {
  for (const char* unknown : {"top_k", "seed", "stop", "modalities"}) settings.Drop(unknown);
  const bool reasons = !settings.Trait("efforts").empty() && !settings.Refuses("include");
  Json body = {{"model", prompt.model}, {"stream", true}, {"store", false}};
  settings.Write(kResponsesSettings, body);
  if (body.value("max_output_tokens", int64_t{kLeastOutputTokens}) < kLeastOutputTokens) {
    body["max_output_tokens"] = kLeastOutputTokens;
  }
  if (reasons) body["include"].push_back("reasoning.encrypted_content");
  if (!settings.effort().empty()) {
    body["reasoning"]["effort"] = settings.effort();
    if (settings.effort() != "none" && !settings.Refuses("reasoning.summary")) {
      body["reasoning"]["summary"] = "auto";
    }
  }
  if (!settings.chosen_tool().empty()) {
    body["tool_choice"] = {{"type", "function"}, {"name", settings.chosen_tool()}};
  } else if (!settings.tool_choice().empty()) {
    body["tool_choice"] = settings.tool_choice();
  }
  if (!prompt.system.empty()) body["instructions"] = prompt.system;
  for (const Tool& tool : prompt.tools) {
    body["tools"].push_back({{"type", "function"},
                             {"name", PortableName(tool.name)},
                             {"description", tool.description},
                             {"parameters", AsObjectSchema(tool.input_schema)},
                             {"strict", false}});
  }
  body["input"] = EncodeInput(prompt, settings, reasons);

  HttpRequest request{.url = "/responses", .body = DumpJson(body)};
  if (!provider.api_key.empty()) {
    request.headers.push_back("Authorization: Bearer " + provider.api_key);
  }
  return request;
}

std::unique_ptr<ReplyReader> NewResponsesReader() { return std::make_unique<ResponsesReader>(); }

}  // namespace splox::loop
