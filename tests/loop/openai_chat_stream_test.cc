#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "loop/providers/failure.h"
#include "loop/providers/openai_chat.h"
#include "loop/providers/settings.h"

namespace splox::loop {
namespace {

using Strings = std::vector<std::string>;

Message Assemble(const Strings& deltas, std::vector<Delta>& shown) {
  const auto reader = NewChatReader();
  for (const std::string& delta : deltas) {
    EXPECT_FALSE(reader->Read({"", R"({"choices": [{"delta": )" + delta + "}]}"}, shown));
  }
  EXPECT_TRUE(reader->Read({"", "[DONE]"}, shown));
  return reader->TakeReply();
}

struct Piece {
  const char* index;
  std::string id;
  std::string name;
  std::string arguments;
};

constexpr const char* kNone = "null";

// Each call as "id name arguments". Single quotes in arguments stand for double ones.
Strings Calls(const std::vector<Piece>& pieces) {
  Strings deltas;
  for (const auto& [index, id, name, arguments] : pieces) {
    std::string escaped;
    for (const char c : arguments) escaped += c == '\'' ? "\\\"" : std::string(1, c);
    std::ostringstream delta;
    delta << R"({"tool_calls": [{"index": )" << index << R"(, "id": ")" << id
          << R"(", "function": {"name": ")" << name << R"(", "arguments": ")" << escaped
          << "\"}}]}";
    deltas.push_back(delta.str());
  }
  std::vector<Delta> shown;
  Strings calls;
  for (Call& call : Assemble(deltas, shown).calls) {
    std::ranges::replace(call.arguments, '"', '\'');
    calls.push_back(call.id + " " + call.name + " " + call.arguments);
  }
  return calls;
}

// The reply to content that comes in two pieces, cut at `at`, and the reasoning that was shown.
std::pair<Message, std::string> AssembleContent(const std::string& content, size_t at) {
  std::vector<Delta> shown;
  const Message reply = Assemble({R"({"content": ")" + content.substr(0, at) + "\"}",
                                  R"({"content": ")" + content.substr(at) + "\"}"},
                                 shown);
  std::string text, reasoning;
  for (const Delta& delta : shown)
    (delta.kind == Delta::Kind::kText ? text : reasoning) += delta.text;
  EXPECT_EQ(text, reply.text);
  return {reply, reasoning};
}

TEST(ChatStreamTest, AThinkPartIsReasoningWhereverTheStreamIsCutAndGoesBackAsWritten) {
  const std::string content = " <think>1 < 2 </b></think>  Yes <think>.";
  for (size_t at = 0; at <= content.size(); ++at) {
    auto [reply, reasoning] = AssembleContent(content, at);
    EXPECT_EQ(reasoning + "|" + reply.text, "1 < 2 </b>|Yes <think>.") << at;
    const Provider provider{.name = "minimax", .api = "openai-chat"};
    reply.origin = provider.Origin();
    const Prompt prompt{"m", "", "{}", {}, std::span(&reply, 1)};
    Settings settings(provider, prompt);
    const std::string sent = EncodeChatRequest(provider, prompt, settings).body;
    EXPECT_TRUE(sent.ends_with(R"("content":")" + content + "\"}]}")) << sent;
  }
}

TEST(ChatStreamTest, TextThatOnlyLooksLikeAThinkPartStaysWhole) {
  for (const std::string content :
       {" <thin", "<thinker>", "<think> opens it", "a<think>b</think>"}) {
    for (size_t at = 0; at <= content.size(); ++at) {
      EXPECT_EQ(AssembleContent(content, at).first.text, content);
    }
  }
}

TEST(ChatStreamTest, ParallelCallsAreKeptApartHoweverTheyAreNumbered) {
  const std::pair<const char*, std::vector<Piece>> servers[] = {
      {"interleaved",
       {{"0", "a", "f", "{'x'"},
        {"1", "b", "f", "{'x'"},
        {"0", "", "", ":1}"},
        {"1", "", "", ":2}"}}},
      {"sparse indexes",
       {{"7", "a", "f", "{'x'"}, {"-1", "b", "f", "{'x':2}"}, {"7", "", "", ":1}"}}},
      {"one index",
       {{"0", "a", "f", "{'x'"},
        {"0", "", "", ":1}"},
        {"0", "b", "f", "{'x'"},
        {"0", "", "", ":2}"}}},
      {"one index, interleaved by id",
       {{"0", "a", "f", "{'x'"},
        {"0", "b", "f", "{'x'"},
        {"0", "a", "", ":1}"},
        {"0", "b", "", ":2}"}}},
      {"no index",
       {{kNone, "a", "f", "{'x'"}, {kNone, "", "", ":1}"}, {kNone, "b", "f", "{'x':2}"}}},
      {"an index on heads only",
       {{"0", "a", "f", ""},
        {kNone, "", "", "{'x':1}"},
        {"1", "b", "f", ""},
        {kNone, "", "", "{'x':2}"}}},
      {"an index that counts fragments",
       {{"0", "a", "f", "{'x'"},
        {"1", "", "", ":1}"},
        {"2", "b", "f", "{'x'"},
        {"3", "", "", ":2}"}}},
      {"repeated heads",
       {{"0", "a", "f", "{'x'"},
        {"0", "a", "f", ":1}"},
        {"0", "a", "f", ""},
        {"1", "b", "f", "{'x':2}"}}},
      {"a new id on every fragment",
       {{"0", "a", "f", "{'x'"},
        {"0", "c", "", ":1}"},
        {kNone, "b", "f", "{'x'"},
        {kNone, "d", "", ":2}"}}},
      {"late names",
       {{"0", "a", "", ""},
        {"1", "b", "", ""},
        {"0", "", "f", "{'x':1}"},
        {"1", "", "f", "{'x':2}"}}},
  };
  for (const auto& [habit, pieces] : servers) {
    EXPECT_EQ(Calls(pieces), (Strings{"a f {'x':1}", "b f {'x':2}"})) << habit;
  }
}

TEST(ChatStreamTest, CallsWithNeitherIdsNorIndexesAreKeptApart) {
  EXPECT_EQ(Calls({{kNone, "", "f", "{'x':"},
                   {kNone, "", "f", "{}}"},
                   {kNone, "", "f", "{}"},
                   {kNone, "", "f", ""},
                   {kNone, "", "", "{'x':3}"},
                   {kNone, "", "g", ""}}),
            (Strings{" f {'x':{}}", " f {}", " f {'x':3}", " g "}));
}

TEST(ChatStreamTest, CallsThatShareAnIdAreKeptApart) {
  EXPECT_EQ(Calls({{"0", "a", "f", "{"}, {"1", "a", "f", "{}"}, {"0", "a", "", "}"}}),
            (Strings{"a f {}", "a f {}"}));
}

TEST(ChatStreamTest, ReasoningIsShownOnceAndKeptUnderEveryNameReceived) {
  std::vector<Delta> shown;
  const Message reply = Assemble(
      {R"({"reasoning": "a", "reasoning_details": [{"type": "reasoning.text", "text": "a"}]})",
       R"({"reasoning": "b", "reasoning_details": [{"type": "reasoning.text", "text": "b"}]})",
       R"({"reasoning_details": [{"type": "reasoning.text", "signature": "S"}]})",
       R"({"reasoning_details": [{"type": "reasoning.encrypted", "data": "E"}]})",
       R"({"content": "c", "reasoning": null})"},
      shown);
  EXPECT_EQ(reply.replay, R"({"reasoning":"ab","reasoning_details":[)"
                          R"({"type":"reasoning.text","text":"ab","signature":"S"},)"
                          R"({"type":"reasoning.encrypted","data":"E"}]})");
  ASSERT_EQ(shown.size(), 3U);
  EXPECT_EQ(shown[1].kind, Delta::Kind::kReasoning);
  EXPECT_EQ(shown[2].text, reply.text);
}

TEST(ChatStreamTest, ValuesOfUnexpectedTypesAreIgnored) {
  std::vector<Delta> shown;
  const Message reply =
      Assemble({"null", "[]", R"({"content": 5, "tool_calls": [null, 3, {"function": []}]})",
                R"({"content": "fine", "tool_calls": null})"},
               shown);
  EXPECT_EQ(reply.text, "fine");
  EXPECT_TRUE(reply.calls.empty());
}

TEST(ChatStreamTest, AnErrorInTheStreamSaysWhetherToTryAgain) {
  const std::pair<const char*, bool> events[] = {
      {R"({"error": {"code": 502, "message": "why"}})", true},
      {R"({"error": {"code": 402, "message": "why"}})", false},
      {R"({"error": {"type": "server_error", "message": "why"}})", true},
      {R"({"error": {"code": "insufficient_quota", "message": "why"}})", false},
      {R"({"choices": [{"finish_reason": "error", "error": {"message": "why"}}]})", true},
      {R"({"choices": [{"delta": {"content": "why)", true},
  };
  for (const auto& [data, transient] : events) {
    try {
      std::vector<Delta> shown;
      NewChatReader()->Read({"", data}, shown);
      ADD_FAILURE() << data;
    } catch (const ProviderFailure& failure) {
      EXPECT_EQ(failure.transient, transient) << data;
      EXPECT_TRUE(std::string_view(failure.what()).ends_with("why")) << failure.what();
    }
  }
}

TEST(ChatStreamTest, RetryAfterIsReadInEveryForm) {
  using std::chrono::milliseconds;
  const auto delay = [](const char* header, const char* header_ms = "") {
    return ExplainRefusal({429, "", header, header_ms}).retry_after;
  };
  EXPECT_EQ(delay("2"), milliseconds(2000));
  EXPECT_EQ(delay("2", "150.5"), milliseconds(150));
  EXPECT_EQ(delay("Sun, 06 Nov 1994 08:49:37 GMT"), milliseconds(0));
  EXPECT_GT(delay("Fri, 01 Jan 2100 00:00:00 GMT"), std::chrono::hours(24));
  for (const char* junk : {"", "soon", "-1", "nan"}) EXPECT_EQ(delay(junk), std::nullopt) << junk;
}

}  // namespace
}  // namespace splox::loop
