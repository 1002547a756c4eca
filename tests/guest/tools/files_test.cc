#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "guest/init/capture.h"
#include "guest/tools/files/diff.h"
#include "guest/tools/files/page.h"

namespace splox::jail {
namespace {

class FilesTest : public testing::Test {
 protected:
  size_t Below(size_t bound) { return random_() % bound; }

  std::string Text(size_t most, const std::vector<std::string>& pieces) {
    std::string text;
    for (size_t left = Below(most + 1); left > 0; --left) text += pieces[Below(pieces.size())];
    return text;
  }

 private:
  std::mt19937 random_{7};
};

std::string ReplaceAll(std::string text, const std::string& old, const std::string& with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
  return text;
}

Edited Edit(const std::string& text, const std::string& old, const std::string& with) {
  return Replace(text, FindMatches(text, old, kMostMatches), old, with);
}

std::vector<std::string> Lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);)
    lines.push_back(stream.eof() ? line : line + '\n');
  return lines;
}

// Applies a diff, and checks every number and old line in it.
std::string Patch(const std::string& text, const std::string& diff) {
  const std::vector<std::string> old = Lines(text), lines = Lines(diff);
  std::vector<std::string> now;
  size_t at = 0, old_start, old_left = 0, new_start, new_left = 0;
  for (size_t i = 2; i < lines.size(); ++i) {
    const char sign = lines[i][0];
    std::string line = lines[i].substr(1);
    if (sign == '@') {
      EXPECT_EQ(old_left | new_left, 0U);
      sscanf(line.c_str(), "@ -%zu,%zu +%zu,%zu", &old_start, &old_left, &new_start, &new_left);
      while (at + 1 < old_start) now.push_back(old.at(at++));
      EXPECT_EQ(new_start, now.size() + (new_left > 0));
      continue;
    }
    if (i + 1 < lines.size() && lines[i + 1][0] == '\\') line.pop_back(), ++i;
    if (sign != '-') now.push_back(line), --new_left;
    if (sign == '+') continue;
    EXPECT_EQ(old.at(at++), line);
    --old_left;
  }
  EXPECT_EQ(old_left | new_left, 0U);
  now.insert(now.end(), old.begin() + at, old.end());
  std::string patched;
  for (const std::string& line : now) patched += line;
  return patched;
}

TEST_F(FilesTest, AnEditChangesOnlyTheReplacedBytes) {
  const std::vector<std::string> anything{"a", "\n", "\r\n", "\r", "\xe9", "\ufeff", {'\0'}};
  for (int round = 0; round < 5000; ++round) {
    const std::string head = Text(12, anything), tail = Text(12, anything);
    const std::string stored = "<" + Text(6, {"a", "\n", "\r\n"}) + ">",
                      with = Text(6, {"a", "<", ">", "\n"});
    std::string text = head;
    text.append(stored).append(tail);
    const std::string edited = Edit(text, ReplaceAll(stored, "\r", ""), with).text;
    ASSERT_TRUE(edited.starts_with(head) && edited.ends_with(tail));
    const std::string middle =
        edited.substr(head.size(), edited.size() - head.size() - tail.size());
    ASSERT_EQ(ReplaceAll(middle, "\r\n", "\n"), with);
  }
}

TEST_F(FilesTest, ACrlfFileIsEditedLikeItsLfTwin) {
  const std::vector<std::string> pieces{"a", "b", "\n"};
  for (int round = 0; round < 5000; ++round) {
    const std::string text = Text(20, pieces) + "\n" + Text(3, pieces);
    const std::string old = pieces[Below(3)] + Text(3, pieces), with = Text(4, pieces);
    const std::string expected = ReplaceAll(text, old, with);
    ASSERT_EQ(Edit(text, old, with).text, expected);
    ASSERT_EQ(Edit(ReplaceAll(text, "\n", "\r\n"), old, with).text,
              ReplaceAll(expected, "\n", "\r\n"));
  }
}

TEST_F(FilesTest, TheDiffTurnsTheOldTextIntoTheNew) {
  const std::vector<std::string> pieces{"a", "b", "c", "\n", "\n", "\r\n"};
  for (int round = 0; round < 10000 && !HasFailure(); ++round) {
    const std::string text = Text(round % 2 == 0 ? 6 : 90, pieces);
    const Edited edited = Edit(text, pieces[Below(6)] + Text(2, pieces), Text(4, pieces));
    const std::string diff = UnifiedDiff("f", text, edited);
    ASSERT_EQ(Patch(text, diff), edited.text) << diff;
  }
}

TEST_F(FilesTest, PagesKeepTheirLimitsAndAddUpToTheText) {
  for (int round = 0; round < 3000; ++round) {
    const std::string text = Text(round % 10 == 0 ? 300 : 40, {"a", "b", "é", "😀", "\r\n", "\n"});
    const size_t most_lines = 1 + Below(4), most_bytes = 4 + Below(20);
    std::string joined;
    for (std::optional<Position> next = Position(); next;) {
      Pager pager(*next, most_lines, most_bytes);
      for (size_t at = 0, size; at < text.size(); at += size) {
        size = 1 + Below(200);
        pager.Append(std::string_view(text).substr(at, size));
      }
      const Page page = std::move(pager).Finish();
      ASSERT_EQ(page.total_lines, Lines(text).size());
      ASSERT_LE(page.content.size(), most_bytes);
      ASSERT_LE(Lines(page.content).size(), most_lines);
      ASSERT_EQ(WithoutCutEnd(page.content), page.content);
      ASSERT_EQ(page.content.empty(), text.empty());
      joined += page.content;
      ASSERT_TRUE(text.starts_with(joined));
      next = page.next;
    }
    ASSERT_EQ(joined, text);
  }
}

}  // namespace
}  // namespace splox::jail
