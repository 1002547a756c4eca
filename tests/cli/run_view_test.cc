#include "cli/runs/run_view.h"

#include <gmock/gmock.h>

namespace splox::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Shown(std::initializer_list<std::string> events,
                  RunView::Format format = RunView::Format::kPlain) {
  RunView view(format, "");
  std::string text;
  for (const std::string& event : events) text += view.Show(event);
  return text;
}

std::string Delta(const std::string& text) {
  return R"({"type":"text.delta","text":")" + text + "\"}";
}

std::string Reply(const std::string& text) {
  return R"({"type":"message","role":"assistant","text":")" + text + "\"}";
}

constexpr char kStarted[] = R"({"type":"run.started","run":"r1","chat":"c1"})";

TEST(RunView, ARunReadsAsATranscript) {
  EXPECT_EQ(
      Shown(
          {kStarted,
           R"({"type":"run.agent","agent":"Coder","provider":"demo","model":"m","scripted":true})",
           R"({"type":"message","role":"user","text":"go"})", Delta("Let me "), Delta("look."),
           R"({"type":"message","role":"assistant","text":"Let me look.","calls":[
                {"id":"a","name":"compute_exec","arguments":{"command":"ls"}},
                {"id":"b","name":"notes__add","arguments":{"word":"w","n":2}}]})",
           R"({"type":"message","role":"tool","id":"a","ok":true,"duration_ms":12,"result":
                {"stdout":"x","stderr":"y\n","exit_code":2,"status":"exited"}})",
           R"({"type":"message","role":"tool","id":"b","ok":false,"duration_ms":0.5,
                "error":{"kind":"denied","message":"not that"}})",
           R"({"type":"something.new"})", Reply("Done."),
           R"({"type":"run.finished","run":"r1","chat":"c1","status":"completed","iterations":2,
                "usage":{"input_tokens":30,"output_tokens":4},"error":null})"}),
      R"(Coder · demo
Scripted model: its replies come from a file. The tool calls are real.

Let me look.

→ [1] compute_exec ls
→ [2] notes__add word="w"  n=2
← [1] exit 2 · 12 ms
    x
    y
← [2] denied · 0.5 ms
    not that

Done.

Run completed · 2 iterations · 30 tokens in, 4 out · cost unknown · continue with --chat c1
)");
}

TEST(RunView, ACommandThatGoesOnHasNoExitCodeYet) {
  const std::string shown =
      Shown({R"({"type":"message","role":"assistant","text":"","calls":[
                {"id":"a","name":"compute_exec","arguments":{"command":"make"}}]})",
             R"({"type":"message","role":"tool","id":"a","ok":true,"duration_ms":12,"result":
                {"stdout":"x","stderr":"","exit_code":null,"status":"running","operation_id":"job-3"}})"});
  EXPECT_THAT(shown, HasSubstr("running as job-3 · 12 ms\n    x\n"));
}

TEST(RunView, TextIsWholeWhenDeltasWereSkipped) {
  EXPECT_EQ(Shown({Delta("one "), Reply("one two")}), "one two\n");
  EXPECT_EQ(Shown({Delta("one "), Delta("three"), Reply("one two three")}),
            "one three\n\none two three\n");
}

TEST(RunView, ARetryVoidsTheUnfinishedReply) {
  EXPECT_EQ(
      Shown({Delta("ha"), R"({"type":"model.retry","attempt":2,"reason":"cut","delay_ms":500})",
             Delta("hal"), Reply("half")}),
      "ha\n\nRetrying the model in 500 ms (attempt 2): cut\n"
      "The unfinished reply above is void.\n\nhalf\n");
}

TEST(RunView, LongOutputKeepsBothEnds) {
  std::string lines;
  for (int i = 1; i <= 100; ++i) lines += std::to_string(i) + "\\n";
  EXPECT_THAT(Shown({R"({"type":"message","role":"tool","ok":true,"result":")" + lines + "\"}"}),
              HasSubstr("    3\n    … 92 more lines\n    96\n"));
}

TEST(RunView, NothingFromAModelOrAToolDrivesTheTerminal) {
  const std::string text = Shown(
      {R"({"type":"run.agent","agent":"\u001b","provider":"\u001b","model":"\u001b"})",
       Delta("\\u001b"), R"({"type":"reasoning.delta","text":"\u001b"})",
       R"({"type":"log","text":"\u001b"})", R"({"type":"model.retry","reason":"\u001b"})",
       R"({"type":"message","role":"assistant","calls":[{"name":"\u001b","arguments":{"a":"\u001b"}}]})",
       R"({"type":"message","role":"tool","ok":false,"error":{"kind":"\u001b","message":"\u001b"}})",
       R"({"type":"run.finished","status":"\u001b","chat":"\u001b"})"});
  EXPECT_THAT(text, HasSubstr("\\u001b"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
}

TEST(RunView, ColourIsUsedWhenAskedFor) {
  EXPECT_THAT(Shown({R"({"type":"log","text":"x"})"}, RunView::Format::kColour),
              HasSubstr("\x1b["));
}

TEST(RunView, JsonPassesEventsOnWithoutRoundingThem) {
  const std::string event = R"({"type":"message","result":123456789012345678901234567890})";
  EXPECT_EQ(Shown({event}, RunView::Format::kJson), event + "\n");
}

TEST(RunView, ALostRunEndsAsInterruptedWithWhatWasSeen) {
  RunView view(RunView::Format::kJson, "");
  view.Show(kStarted);
  view.Show(
      R"({"type":"message","role":"assistant","usage":{"input_tokens":7,"output_tokens":1}})");
  EXPECT_EQ(view.Abandon("gone"),
            R"({"type":"run.finished","run":"r1","chat":"c1","status":"interrupted","text":"",)"
            R"("iterations":1,"usage":{"input_tokens":7,"output_tokens":1,"requests":1,)"
            R"("unpriced_requests":1},"total_usage":{"input_tokens":7,"output_tokens":1,)"
            R"("requests":1,"unpriced_requests":1},)"
            R"("error":{"message":"gone"}})"
            "\n");
  EXPECT_FALSE(view.completed());
}

}  // namespace
}  // namespace splox::cli
