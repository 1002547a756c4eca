#include <algorithm>

#include "base/ascii.h"
#include "loop/json.h"
#include "loop/providers/failure.h"
#include "loop/providers/media.h"
#include "loop/providers/openai_chat.h"
#include "loop/providers/pieces.h"
#include "loop/providers/think_part.h"

namespace splox::loop {
namespace {

constexpr const char* kReasoningFields[] = {"reasoning_content", "reasoning"};

constexpr std::pair<std::string_view, Message::Finish> kChatCutShort[] = {
    {"length", Message::Finish::kTokenLimit},
    {"content_filter", Message::Finish::kFiltered},
    {"sensitive", Message::Finish::kFiltered},
};

constexpr std::string_view kWindowFilledReasons[] = {"model_length",
                                                     "model_context_window_exceeded"};

// A reason with one of these words means that the server or the model has slipped. OpenRouter
// reports most slips as "stop", and has the real reason in `native_finish_reason`.
constexpr std::string_view kSlipWords[] = {
    "insufficient_system_resource", "malformed", "unexpected_tool_call",
    "too_many_tool_calls",          "abort",     "error"};

bool IsSlip(const std::string& reason) {
  const std::string lower = Lowercase(reason);
  return std::ranges::any_of(
      kSlipWords, [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

// An entry of delta.tool_calls, or a call put together from several.
struct Fragment {
  Json index;
  Call call;
  bool named_again = false;  // The name was repeated since the last piece of the arguments.
};

bool IsWholeObject(const std::string& text) {
  const size_t last = text.find_last_not_of(" \t\r\n");
  return last != std::string::npos && text[last] == '}' && ParseJsonOrNull(text).is_object();
}

// By the specification, `index` alone says which call a fragment belongs to. Real servers leave it
// out, give every call index 0, count fragments with it, repeat ids and names, or send no ids.
class CallAssembler {
 public:
  void Add(Fragment next) {
    Fragment* open = Continued(next);
    if (open == nullptr || StartsAnother(*open, next.call)) {
      if (calls_.size() == kMaxCallsPerReply) throw ReplyTooLarge();
      if (open != nullptr && next.call.name.empty()) next.call.name = open->call.name;
      calls_.push_back(std::move(next));
      return;
    }
    Call& call = open->call;
    open->named_again = next.call.arguments.empty() &&
                        (open->named_again || (!call.name.empty() && !next.call.name.empty()));
    if (call.id.empty()) call.id = next.call.id;
    if (call.name.empty()) call.name = next.call.name;
    if (call.replay.empty()) call.replay = next.call.replay;
    call.arguments += next.call.arguments;
  }

  bool empty() const { return calls_.empty(); }

  std::vector<Call> Take() {
    std::vector<Call> calls;
    for (Fragment& fragment : calls_) calls.push_back(std::move(fragment.call));
    return calls;
  }

 private:
  Fragment* Latest(auto matches) {
    const auto found = std::find_if(calls_.rbegin(), calls_.rend(), matches);
    return found == calls_.rend() ? nullptr : &*found;
  }

  Fragment* Continued(const Fragment& next) {
    const bool indexed = !next.index.is_null();
    const bool named = !next.call.name.empty();
    const auto same_id = [&](const Fragment& f) {
      return !next.call.id.empty() && f.call.id == next.call.id;
    };
    const auto same_index = [&](const Fragment& f) { return f.index == next.index; };

    if (auto* f = Latest([&](const Fragment& f) { return same_id(f) && same_index(f); })) return f;
    if (auto* f = indexed ? Latest(same_index) : nullptr) return f;
    if (indexed && named) return nullptr;
    if (auto* f = Latest(same_id)) return f;
    if (calls_.empty()) return nullptr;
    const bool has_id = !next.call.id.empty();
    const bool fresh =
        (indexed && has_id) || ((indexed || has_id) && IsWholeObject(calls_.back().call.arguments));
    return fresh ? nullptr : &calls_.back();
  }

  static bool StartsAnother(const Fragment& open, const Call& next) {
    if (open.call.name.empty()) return false;
    if (!next.name.empty()) {
      if (next.name != open.call.name) return true;
      if (!next.id.empty() && !open.call.id.empty() && next.id != open.call.id) return true;
    }
    return (!next.name.empty() || open.named_again) && next.arguments.starts_with('{') &&
           IsWholeObject(open.call.arguments);
  }

  std::vector<Fragment> calls_;
};

class ChatReader final : public ReplyReader {
 public:
  bool Read(const SseEvent& event, std::vector<Delta>& deltas) override {
    if (event.data == "[DONE]") {
      if (size_ == 0 && !finished_) throw ProviderFailure("ended its stream without a reply", true);
      End(deltas);
      return true;
    }
    if (event.data.empty() || event.type == "ping") return false;
    const Json chunk = ParseJsonOrNull(event.data);
    ReadUsage(Member(chunk, "usage"));
    if (event.type == "error" || !Member(chunk, "error").is_null() ||
        TextMember(chunk, "object") == "error") {
      throw ExplainStreamError(event.data);
    }
    if (!chunk.is_object()) throw ProviderFailure("sent a broken event: " + event.data, true);

    if (reply_.fingerprint.empty()) reply_.fingerprint = TextMember(chunk, "system_fingerprint");
    if (const Json& choices = Member(chunk, "choices"); choices.is_array() && !choices.empty()) {
      const size_t size_before = size_;
      ReadDelta(Member(choices.front(), "delta"), deltas);
      // Some servers give a finish reason after each call, and then go on.
      if (size_ > size_before) finished_ = false;
      ReadFinish(choices.front());
    }
    if (size_ > kMaxReplyBytes || reply_.media.size() > kMaxCallsPerReply) throw ReplyTooLarge();
    return false;
  }

  bool has_finished() const override { return finished_; }

  // A failure is reported only now, because the usage comes after the reason for stopping.
  void End(std::vector<Delta>& deltas) override {
    if (is_window_filled_) throw WindowFilled(reply_.usage);
    if (!slip_.empty()) throw ProviderFailure("stopped its reply with " + slip_, true);
    FinishThinkPart(deltas);
  }

  const Usage& usage() const override { return reply_.usage; }

  Message TakeReply() override {
    reply_.calls = calls_.Take();
    if (!replay_.empty()) reply_.replay = DumpJson(replay_);
    return std::move(reply_);
  }

 private:
  void ReadUsage(const Json& usage) {
    Usage& counts = reply_.usage;
    ReadCount(usage, "prompt_tokens", counts.input_tokens);
    ReadCount(usage, "completion_tokens", counts.output_tokens);
    const Json& input = Member(usage, "prompt_tokens_details");
    ReadCount(input, "cached_tokens", counts.cache_read_tokens);
    ReadCount(input, "cache_write_tokens", counts.cache_write_tokens);
    ReadCount(Member(usage, "completion_tokens_details"), "reasoning_tokens",
              counts.reasoning_tokens);
    // OpenRouter says what it has charged. With the user's own key, the provider behind it charges
    // as well.
    if (const Json& cost = Member(usage, "cost"); cost.is_number() && cost >= 0) {
      const Json& upstream = Member(Member(usage, "cost_details"), "upstream_inference_cost");
      const bool is_billed_twice = Member(usage, "is_byok") == true && upstream.is_number();
      counts.cost = cost.get<double>() + (is_billed_twice ? upstream.get<double>() : 0);
    }
  }

  void ReadFinish(const Json& choice) {
    const std::string& reason = TextMember(choice, "finish_reason");
    if (!Member(choice, "error").is_null()) throw ExplainStreamError(DumpJson(choice));
    for (const std::string* given : {&reason, &TextMember(choice, "native_finish_reason")}) {
      if (IsSlip(*given)) slip_ = *given;
      is_window_filled_ |= std::ranges::count(kWindowFilledReasons, *given) > 0;
    }
    finished_ |= !reason.empty();
    for (const auto& [name, finish] : kChatCutShort) {
      if (reason == name) reply_.finish = finish;
    }
  }

  void ReadDelta(const Json& delta, std::vector<Delta>& deltas) {
    ReadReasoning(delta, deltas);
    for (const char* field : {"content", "refusal"}) ReadText(TextMember(delta, field), deltas);
    if (const Json& parts = Member(delta, "content"); parts.is_array()) ReadParts(parts, deltas);
    for (const Json& entry : Member(delta, "tool_calls")) ReadCall(entry);
    for (const Json& image : Member(delta, "images")) ReadImage(image);
    const Json& audio = Member(delta, "audio");
    size_ += TextMember(audio, "data").size();
    AddMedia(reply_.media, kRawSoundType, TextMember(audio, "data"));
    ReadText(TextMember(audio, "transcript"), deltas);
  }

  void ReadImage(const Json& part) {
    const std::string& url = TextMember(Member(part, "image_url"), "url");
    size_ += url.size();
    AddMediaAt(reply_.media, url);
  }

  void ReadText(const std::string& text, std::vector<Delta>& deltas) {
    size_ += text.size();
    const ThinkPart::Split split = think_part_.Feed(text);
    if (!split.reasoning.empty()) deltas.push_back({Delta::Kind::kReasoning, split.reasoning});
    AddText(split.text, deltas);
  }

  void FinishThinkPart(std::vector<Delta>& deltas) {
    const bool is_whole = reply_.finish == Message::Finish::kComplete && calls_.empty();
    AddText(think_part_.Finish(is_whole), deltas);
    if (!think_part_.written().empty()) replay_[kThinkPartKey] = think_part_.written();
  }

  void AddText(const std::string& text, std::vector<Delta>& deltas) {
    if (text.empty()) return;
    reply_.text += text;
    deltas.push_back({Delta::Kind::kText, text});
  }

  // Reads content that is a list of parts, which Mistral's models send when they reason.
  void ReadParts(const Json& parts, std::vector<Delta>& deltas) {
    for (const Json& part : parts) {
      for (const Json& thought : Member(part, "thinking")) {
        const std::string& text = TextMember(thought, "text");
        size_ += text.size();
        if (!text.empty()) deltas.push_back({Delta::Kind::kReasoning, text});
      }
      ReadText(TextMember(part, "text"), deltas);
      ReadImage(part);
    }
  }

  void ReadReasoning(const Json& delta, std::vector<Delta>& deltas) {
    // Some servers send the same reasoning in several fields. All are sent back, but only one is
    // shown.
    std::string shown;
    for (const char* field : kReasoningFields) {
      if (!Member(delta, field).is_string()) continue;
      Extend(replay_[field], TextMember(delta, field));
      if (shown.empty()) shown = TextMember(delta, field);
    }
    std::string detailed;
    for (const Json& detail : Member(delta, "reasoning_details")) {
      KeepDetail(detail);
      detailed.append(TextMember(detail, "text")).append(TextMember(detail, "summary"));
    }
    if (shown.empty()) shown = std::move(detailed);
    if (!shown.empty()) deltas.push_back({Delta::Kind::kReasoning, std::move(shown)});
  }

  void KeepDetail(const Json& detail) {
    Json& kept = replay_["reasoning_details"];
    const auto is_text = [](const Json& d) { return TextMember(d, "type") == "reasoning.text"; };
    if (kept.empty() || !is_text(detail) || !is_text(kept.back()) ||
        Member(detail, "index") != Member(kept.back(), "index")) {
      size_ += DumpJson(detail).size();
      kept.push_back(detail);
      return;
    }
    for (const auto& [key, value] : detail.get_ref<const Json::object_t&>()) {
      Json& merged = kept.back()[key];
      if (key == "text") {
        Extend(merged, TextMember(detail, key));
      } else if (merged.is_null() || (merged.is_string() && TextMember(kept.back(), key).empty())) {
        size_ += key.size() + DumpJson(value).size();
        merged = value;
      }
    }
  }

  void ReadCall(const Json& entry) {
    const Json& function = Member(entry, "function");
    const Json& arguments = Member(function, "arguments");
    Call call{.id = TextMember(entry, "id"),
              .name = TextMember(function, "name"),
              .arguments = arguments.is_string() || arguments.is_null()
                               ? TextMember(function, "arguments")
                               : DumpJson(arguments)};
    // Gemini's compatible endpoint signs a call here.
    if (const Json& extra = Member(entry, "extra_content"); !extra.is_null()) {
      call.replay = DumpJson({{"extra_content", extra}});
    }
    const size_t size =
        call.id.size() + call.name.size() + call.arguments.size() + call.replay.size();
    size_ += size;
    if (size > 0) calls_.Add({Member(entry, "index"), std::move(call)});
  }

  void Extend(Json& text, const std::string& more) {
    if (!text.is_string()) text = "";
    text.get_ref<std::string&>() += more;
    size_ += more.size();
  }

  Message reply_{.role = Message::Role::kAssistant};
  CallAssembler calls_;
  ThinkPart think_part_;
  Json replay_;
  size_t size_ = 0;
  bool finished_ = false;
  bool is_window_filled_ = false;
  std::string slip_;
};

}  // namespace

std::unique_ptr<ReplyReader> NewChatReader() { return std::make_unique<ChatReader>(); }

}  // namespace splox::loop
