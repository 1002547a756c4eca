// What is made of the sentences with which real servers refuse a request.
#include <gtest/gtest.h>

#include "loop/providers/concessions.h"
#include "loop/providers/refused_input.h"

namespace splox::loop {
namespace {

using Cause = InputRefused::Cause;

// The status 200 stands for an error inside a stream.
ProviderFailure FailureOf(int status, const std::string& message) {
  const std::string body =
      message.starts_with('{') ? message : DumpJson({{"error", {{"message", message}}}});
  return status == 200 ? ExplainStreamError(body) : ExplainRefusal({status, body});
}

struct TooLong {
  const char* server;
  int status;
  const char* message;
  uint64_t window = 0;
  uint64_t request = 0;
};

constexpr TooLong kTooLongSentences[] = {
    {"OpenAI", 400,
     "This model's maximum context length is 8192 tokens. However, your messages resulted in 8545 "
     "tokens. Please reduce the length of the messages.",
     8192, 8545},
    {"Azure", 400,
     "Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 300123 "
     "tokens.",
     272000, 300123},
    {"Responses", 200, "Your input exceeds the context window of this model."},
    {"Responses", 200, R"({"type": "error", "code": "context_length_exceeded", "message": "No."})"},
    {"OpenAI", 429,
     "Request too large for gpt-4o in organization org-a on tokens per min (TPM): Limit 30000, "
     "Requested 45000. The input or output tokens must be reduced. Visit "
     "https://platform.openai.com/account/rate-limits to learn more.",
     30000, 45000},
    {"Anthropic", 400, "prompt is too long: 213462 tokens > 200000 maximum", 200000, 213462},
    {"Anthropic", 400,
     "input length and `max_tokens` exceed context limit: 199000 + 64000 > 200000, decrease input "
     "length or `max_tokens` and try again",
     200000, 199000},
    {"Anthropic", 413, R"({"error": {"type": "request_too_large", "message": "Too much"}})"},
    {"Gemini", 400,
     "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
     1048575, 1196265},
    {"Gemini", 400, "Request payload size exceeds the limit: 20971520 bytes."},
    {"OpenRouter", 400,
     "This endpoint's maximum context length is 131072 tokens. However, you requested about 141000 "
     "tokens (138000 of text input, 2000 of image input, 1000 in the output).",
     131072, 140000},
    {"OpenRouter", 200,
     R"({"error": {"code": 400, "message": "Provider returned error", "metadata":
         {"raw": "{\"message\":\"prompt is too long: 9 tokens > 8 maximum\"}"}}})",
     8, 9},
    {"Groq", 400, "Please reduce the length of the messages or completion."},
    {"Groq", 413,
     R"({"error": {"code": "rate_limit_exceeded", "message": "Request too large for model `a` )"
     R"(on tokens per minute (TPM): Limit 6000, Requested 9000, please reduce your message"}})",
     6000, 9000},
    {"Mistral", 400,
     R"({"object": "error", "message": "Prompt contains 140000 tokens and 0 draft tokens, too )"
     R"(large for model with 131072 maximum context length"})",
     131072, 140000},
    {"DeepSeek", 400,
     "This model's maximum context length is 65536 tokens. However, you requested 218972 tokens "
     "(210780 in the messages, 8192 in the completion).",
     65536, 210780},
    {"Kimi", 400,
     "Invalid request: Your request exceeded model token limit: 262144 (requested: 284345)", 262144,
     284345},
    {"MiniMax", 400, "invalid params, context window exceeds limit (2013)"},
    {"Together, SGLang", 400,
     "The input (270000 tokens) is longer than the model's context length (262144 tokens).", 262144,
     270000},
    {"TGI", 422,
     "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 "
     "`inputs` tokens and 200 `max_new_tokens`",
     4096, 5000},
    {"Fireworks", 400, "The prompt is too long: 140000, model maximum context length: 131071",
     131071, 140000},
    {"Cerebras", 400,
     "Please reduce the length of the messages or completion. Current length is 9000 while limit "
     "is 8192",
     8192, 9000},
    {"xAI", 400,
     "This model's maximum prompt length is 131072 but the request contains 537812 tokens.", 131072,
     537812},
    {"Bedrock", 400, "Input is too long for requested model."},
    {"vLLM", 400,
     "This model's maximum context length is 32768 tokens. However, you requested 0 output tokens "
     "and your prompt contains at least 32769 input tokens, for a total of at least 32769 tokens.",
     32768, 32769},
    {"vLLM", 400,
     "The decoder prompt (length 5000) is longer than the maximum model length of 4096.", 4096,
     5000},
    {"llama.cpp", 400,
     R"({"error": {"message": "the request exceeds the available context size, try increasing it",
         "type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 4096}})",
     4096, 5000},
    {"llama.cpp", 200, R"({"error": {"code": 500, "message": "Context size has been exceeded."}})"},
    {"Ollama", 400, "prompt too long; exceeded max context length by 100 tokens"},
    {"LM Studio", 400,
     R"({"error": "Trying to keep the first 9120 tokens when context the overflows. However, the )"
     R"(model is loaded with context length of only 4096 tokens, which is not enough."})",
     4096, 9120},
    {"Qwen", 400, "Range of input length should be [1, 30720]", 30720},
    {"nginx", 413, ""},
};

TEST(RefusalsTest, EveryServersWordsForTooLongAreRecognisedWithTheirNumbers) {
  for (const auto& [server, status, message, window, request] : kTooLongSentences) {
    SCOPED_TRACE(std::string(server) + ": " + message);
    const ProviderFailure failure = FailureOf(status, message);
    const auto refused = FindRefusedInput(failure, "why", true, 0);
    ASSERT_TRUE(refused);
    EXPECT_EQ(refused->cause, Cause::kTooLong);
    EXPECT_EQ(refused->window_tokens, window);
    EXPECT_EQ(refused->request_tokens, request);
    EXPECT_EQ(FindOutputRoom(failure, 0), 0);
  }
}

struct Sentence {
  int status;
  const char* message;
};

std::optional<Cause> CauseOf(const Sentence& sentence, bool has_images) {
  const auto failure = FailureOf(sentence.status, sentence.message);
  const auto refused = FindRefusedInput(failure, "why", has_images, 0);
  return refused ? std::optional(refused->cause) : std::nullopt;
}

TEST(RefusalsTest, RateLimitsAndServerErrorsAreNoFaultOfTheInput) {
  for (const Sentence& sentence : std::initializer_list<Sentence>{
           {429, "Rate limit reached on tokens per minute: Limit 6000, Used 5000, Requested 2000."},
           {429,
            "This request would exceed the rate limit of 30,000 input tokens per minute. "
            "Reduce the prompt length or the maximum tokens requested, or try again later."},
           {429, "Too many tokens, please wait before trying again."},
           {200, "Quota exceeded: input token count per minute exceeds the limit"},
           {402, "This request requires more credits, or fewer max_tokens."},
           {503, "The image service is overloaded."},
           {400, R"({"error": {"code": "tool_use_failed", "message": "Failed to call a function.",
                     "failed_generation": "the prompt is too long for this image"}})"}}) {
    EXPECT_EQ(CauseOf(sentence, true), std::nullopt) << sentence.message;
  }
}

TEST(RefusalsTest, AnImageIsBlamedOnlyIfTheRequestHasOne) {
  for (const Sentence& sentence : std::initializer_list<Sentence>{
           {400, "Invalid content type. image_url is only supported by certain models."},
           {400, "At least one of the image dimensions exceed max allowed size: 8000 pixels"},
           {400, "messages.2.content.0.image.source.base64: image exceeds 5 MB maximum"},
           {400, "Could not process image"},
           {400, "At most 1 image(s) may be provided in one request."},
           {400, "qwen3 is not a multimodal model"},
           {400, "messages[3]: unknown variant `image_url`, expected `text`"},
           {400, "messages[3].content must be a string"},
           {404, "No endpoints found that support image input"},
           {500, "image input is not supported - hint: you may need to provide the mmproj"},
           {500, "this model is missing data required for image input"}}) {
    EXPECT_EQ(CauseOf(sentence, true), Cause::kImage) << sentence.message;
    EXPECT_EQ(CauseOf(sentence, false), std::nullopt) << sentence.message;
  }
}

TEST(RefusalsTest, AFiltersRefusalIsRecognised) {
  for (const Sentence& sentence : std::initializer_list<Sentence>{
           {400,
            "The response was filtered due to the prompt triggering Azure OpenAI's content "
            "management policy."},
           {400,
            "Invalid prompt: your prompt was flagged as potentially violating our usage "
            "policy."},
           {400, "Content Exists Risk"},
           {400, "The request was rejected because it was considered high risk"},
           {403, "It requires moderation on OpenRouter. Your input was flagged for \"violence\"."},
           {500, "input new_sensitive (1026)"}}) {
    EXPECT_EQ(CauseOf(sentence, false), Cause::kContent) << sentence.message;
  }
}

TEST(RefusalsTest, APromptThatFitsIsGivenTheRoomThatIsLeft) {
  const auto room = [](const char* message, uint64_t limit) {
    return FindOutputRoom(FailureOf(400, message), limit);
  };
  EXPECT_EQ(
      room("input length and `max_tokens` exceed context limit: 178959 + 64000 > 200000", 64000),
      21009);
  EXPECT_EQ(room("'max_tokens' or 'max_completion_tokens' is too large: 2000. This model's maximum "
                 "context length is 4096 tokens and your request has 2104 input tokens",
                 2000),
            1960);
  EXPECT_EQ(room("Requested token count exceeds the model's maximum context length of 1000 tokens. "
                 "You requested a total of 1206 tokens: 6 tokens from the input messages and 1200 "
                 "tokens for the completion.",
                 0),
            962);
  EXPECT_EQ(
      room("This model's maximum context length is 65536 tokens. However, you requested 16384 "
           "output tokens and your prompt contains at least 49153 input tokens",
           16384),
      8192);
  EXPECT_EQ(room("Your request exceeded model token limit: 262144 (requested: 270000)", 32000),
            24112);
}

TEST(RefusalsTest, AnOutputLimitAboveTheModelsIsLoweredToIt) {
  for (const char* message :
       {"max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens for x",
        "max_tokens is too large: 32000. This model supports at most 8192 completion tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "`max_completion_tokens` must be less than or equal to `8192`, the maximum value",
        ("it has a maxOutputTokens value of 100000 but the supported range is from 1 (inclusive) "
         "to 8193 (exclusive)."),
        "The maximum tokens you requested exceeds the model limit of 8192.",
        "max_tokens=50000 cannot be greater than max_model_len=max_total_tokens=8192."}) {
    Concessions concessions;
    concessions.LowerOutputLimit(FailureOf(400, message), [](const Json&) { return true; });
    EXPECT_EQ(Member(concessions.traits(), "max_output_tokens"), 8192) << message;
  }
}

TEST(RefusalsTest, TheSettingThatIsRefusedIsGivenUpAndNotOneThatIsOnlyMentioned) {
  const std::pair<const char*, const char*> cases[] = {
      {"`temperature` may only be set to 1 when thinking is enabled.", "temperature"},
      {"`temperature` and `top_p` cannot both be specified for this model.", "top_p"},
      {"Thinking may not be enabled when tool_choice forces tool use.", "tool_choice"},
      {"Your organization must be verified to generate reasoning summaries.", "reasoning.summary"},
      {"Unsupported parameter: 'stop' is not supported with this model.", "stop"},
      {"Unrecognized request argument supplied: reasoning_effort", "reasoning"},
      {"\"gemma3\" does not support thinking", "reasoning"},
      {"Unknown name \"stream_options\": Cannot find field.", "stream_options"},
      {"messages.1.content.0: Invalid `signature` in `thinking` block", "replay"},
      {"The encrypted content for item rs_1 could not be verified.", "replay"},
      {"Corrupted thought signature.", "replay"},
      {"The model `x` does not exist", ""}};
  for (const auto& [message, setting] : cases) {
    const auto dropped =
        Concessions().GiveUpSetting(FailureOf(400, message), [](const Json&) { return true; });
    EXPECT_EQ(dropped.value_or(DroppedSetting()).setting, setting) << message;
  }
}

}  // namespace
}  // namespace splox::loop
