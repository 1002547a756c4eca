#include <gtest/gtest.h>

#include "loop/providers/catalogue.h"
#include "loop/providers/dropped_input.h"
#include "loop/providers/server_kind.h"

namespace splox::loop {
namespace {

TEST(Catalogue, FindsAModelOfItsProviderInAnyCase) {
  const ModelFacts facts = LookUpInCatalogue("minimax", "MiniMax-M3");
  EXPECT_EQ(facts.context_tokens, 1'000'000);
  EXPECT_TRUE(facts.prices.has_value());
  EXPECT_FALSE(LookUpInCatalogue("deepseek", "deepseek-v4-pro").sees_images);
}

TEST(Catalogue, KnowsAClosedModelBehindAGatewayButNoOpenOne) {
  EXPECT_EQ(LookUpInCatalogue("gateway", "anthropic/claude-haiku-4.5").context_tokens, 200'000);
  EXPECT_GT(LookUpInCatalogue("groq", "openai/gpt-oss-120b").context_tokens, 0);
  for (const char* model : {"openai/gpt-oss-120b", "deepseek-v4-pro", "claude-haiku", "", "~"}) {
    const ModelFacts facts = LookUpInCatalogue("gateway", model);
    EXPECT_TRUE(facts.context_tokens == 0 && !facts.prices && facts.sees_images) << model;
  }
}

TEST(ServerKind, IsRecognisedOnlyByItsOwnFingerprint) {
  EXPECT_EQ(KindOfFingerprint("fp_ollama", "m"), ServerKind::kOllama);
  EXPECT_EQ(KindOfFingerprint("b9222-3c585b3", "m"), ServerKind::kLlamaCpp);
  EXPECT_EQ(KindOfFingerprint("vllm-0.30.0-tp4-9df7a6aa", "m"), ServerKind::kVllm);
  EXPECT_EQ(KindOfFingerprint("qwen3-8b", "qwen3-8b"), ServerKind::kLmStudio);
  for (const char* other : {"", "b", "b1", "b-1", "b12c-3", "fp_44709d6fcb"}) {
    EXPECT_EQ(KindOfFingerprint(other, ""), ServerKind::kOther) << other;
  }
}

Message OfWords(size_t count) {
  Message message;
  for (size_t i = 0; i < count; ++i) message.text += "word ";
  return message;
}

bool Dropped(const std::vector<Message>& messages, uint64_t counted, uint64_t window) {
  return WasInputDropped({.messages = messages}, counted, window);
}

TEST(DroppedInput, IsNoticedWhetherOrNotTheWindowIsKnown) {
  const std::vector chat = {OfWords(2500), OfWords(5), OfWords(2500)};
  EXPECT_TRUE(Dropped(chat, 2520, 4096));
  EXPECT_TRUE(Dropped(chat, 2520, 0));
  EXPECT_TRUE(Dropped(chat, 0, 4096));
  EXPECT_FALSE(Dropped(chat, 5030, 8192));
  EXPECT_FALSE(Dropped(chat, 5030, 0));
}

TEST(DroppedInput, IsNoticedWhenWordsHaveManyTokens) {
  EXPECT_TRUE(Dropped({OfWords(2000)}, 4096, 4096));
  EXPECT_TRUE(Dropped({OfWords(100), OfWords(5), OfWords(2000)}, 4000, 4096));
  EXPECT_TRUE(Dropped({OfWords(2000), OfWords(5), OfWords(500)}, 1000, 4096));
}

TEST(DroppedInput, IsNotSuspectedOfARequestThatFits) {
  EXPECT_FALSE(Dropped({OfWords(3900)}, 3920, 4096));
  EXPECT_FALSE(Dropped({OfWords(2000), OfWords(5), OfWords(1000)}, 3030, 4096));
  EXPECT_FALSE(Dropped({{.text = std::string(50'000, ' ')}, OfWords(5)}, 600, 4096));
}

}  // namespace
}  // namespace splox::loop
