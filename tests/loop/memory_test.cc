#include "loop/memory.h"

#include <gtest/gtest.h>

#include <random>

#include "loop/history.h"

namespace splox::loop {
namespace {

using Role = Message::Role;

void AddStep(std::vector<Message>& history, std::mt19937& random) {
  const auto text = [&] { return std::string(1 + random() % 400, 'x'); };
  if (history.empty() || random() % 4 == 0) {
    if (!history.empty()) history.push_back({.role = Role::kAssistant, .text = text()});
    return history.push_back({.text = text()});
  }
  Message reply{.role = Role::kAssistant};
  for (int n = random() % 4; n >= 0; --n)
    reply.calls.push_back({std::to_string(random()), "t", "{}"});
  history.push_back(reply);
  for (const Call& call : reply.calls)
    history.push_back({.role = Role::kTool, .text = text(), .call_id = call.id});
}

std::vector<std::string> Texts(const std::vector<Message>& history) {
  std::vector<std::string> texts;
  texts.reserve(history.size());
  for (const Message& message : history) texts.push_back(message.call_id + message.text);
  return texts;
}

TEST(MemoryTest, ACallAndItsResultsStayOrGoTogetherWhereverTheCutFalls) {
  std::mt19937 random(11);
  for (int chat = 0; chat < 300; ++chat) {
    const bool window = chat % 2 == 0;
    const MemorySettings settings{
        .strategy = window ? MemorySettings::Strategy::kWindow : MemorySettings::Strategy::kSummary,
        .context_tokens = 200 + random() % 1000,
        .trim_target_percent = 1 + random() % 60,
        .max_messages = random() % 12};
    std::vector<Message> history, stored;
    for (int round = 0; round < 30; ++round) {
      const auto before = std::ssize(history);
      AddStep(history, random);
      stored.insert(stored.end(), history.begin() + before, history.end());
      const std::string last = Texts(history).back();
      if (const size_t cut = FindCut(history, settings); cut > 0 && window) {
        SlideWindow(history, cut);
      } else if (cut > 0) {
        stored.push_back(
            {.text = "summary " + std::to_string(round), .keeps = history.size() - cut});
        ApplyStep(history, stored.back());
      }
      ASSERT_EQ(history.front().role, Role::kUser);
      ASSERT_EQ(Texts(history).back(), last);
      ASSERT_EQ(Texts(RepairHistory(history)), Texts(history));
      ASSERT_LT(history.size(), settings.max_messages > 0 ? settings.max_messages + 7 : 100);
    }
    if (!window) {
      EXPECT_EQ(Texts(ApplySteps(RepairHistory(stored))), Texts(history));
    }
  }
}

}  // namespace
}  // namespace splox::loop
