#include "rpc/run_event.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <set>
#include <sstream>

namespace splox::rpc {
namespace {

// Returns the names that the comment on EventSink lists with that indentation. A line starts with
// one name, or with several that commas separate.
std::set<std::string> DocumentedNames(size_t indentation) {
  std::ifstream schema(SPLOX_NODE_SCHEMA);
  std::string line;
  while (std::getline(schema, line) && !line.starts_with("interface EventSink")) {
  }
  const std::string margin = "  #" + std::string(indentation, ' ');
  std::set<std::string> names;
  while (std::getline(schema, line) && line != "}") {
    if (!line.starts_with(margin) || line[margin.size()] == ' ') continue;
    std::istringstream words(line.substr(margin.size()));
    for (std::string word; words >> word;) {
      names.insert(word.substr(0, word.find(',')));
      if (!word.ends_with(',')) break;
    }
  }
  return names;
}

template <typename Table>
std::set<std::string> NamesIn(const Table& table) {
  std::set<std::string> names;
  for (const auto& [value, name] : table) names.insert(name);
  return names;
}

TEST(RunEventTest, TheSchemaDocumentsExactlyTheTypesAndRolesThatExist) {
  EXPECT_EQ(DocumentedNames(3), NamesIn(kEventTypeNames));
  EXPECT_EQ(DocumentedNames(20), NamesIn(kMessageRoleNames));
}

TEST(RunEventTest, TheTableHasTheTypesInOrderAndEachIsReadAsWritten) {
  int expected = 0;
  for (const auto& [type, name] : kEventTypeNames) {
    EXPECT_EQ(static_cast<int>(type), ++expected) << name;
    EXPECT_EQ(EventView(EncodeEvent(type)).type(), type) << name;
  }
}

TEST(RunEventTest, OnlyTheEventsOwnFieldsAreReadWhereverTheyStand) {
  const EventView event(
      R"({"result":{"type":"log","seq":1},"text":"\"role\":\"user\"", "role": "tool", "type": "message", "seq": 7})");
  EXPECT_EQ(event.type(), EventType::kMessage);
  EXPECT_EQ(event.role(), MessageRole::kTool);
  EXPECT_EQ(event.seq(), 7);
}

TEST(RunEventTest, AnUnfamiliarOrMissingTypeIsUnknown) {
  for (const char* json : {R"({"type":"later.kind"})", R"({"type":1})", "{}", ""}) {
    EXPECT_EQ(EventView(json).type(), EventType::kUnknown) << json;
  }
}

}  // namespace
}  // namespace splox::rpc
