#include "cli/command_line.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "cli/commands/commands.h"
#include "cli/failure.h"
#include "cli/sandboxes/choice.h"

namespace splox::cli {
namespace {

using testing::ElementsAre;
using Words = std::vector<std::string>;

Arguments Parse(Words words) {
  return CommandLine(AllCommands(), std::move(words)).Parse().arguments;
}

TEST(CommandLine, GlobalOptionsStandAnywhere) {
  for (const Words& words : {Words{"--json", "--state-dir", "exec", "sandbox", "rm", "a"},
                             Words{"sandbox", "--state-dir=exec", "rm", "--json", "a"},
                             Words{"sandbox", "rm", "a", "--state-dir", "exec", "--json"}}) {
    const CommandLine line(AllCommands(), words);
    const Arguments arguments = line.Parse().arguments;
    EXPECT_EQ(line.command().name, "sandbox rm");
    EXPECT_EQ(arguments.Text("--state-dir"), "exec");
    EXPECT_EQ(arguments.Text("NAME"), "a");
    EXPECT_TRUE(arguments.json());
  }
}

TEST(CommandLine, AProgramsWordsAreItsOwn) {
  for (Words words : {Words{"exec", "-i", "--"}, Words{"exec", "-i"}}) {
    words.insert(words.end(), {"git", "--json", "[a,b]", "", "--", "-h"});
    const Arguments arguments = Parse(words);
    const auto program = arguments.All("PROGRAM");
    EXPECT_THAT(Words(program.begin(), program.end()),
                ElementsAre("git", "--json", "[a,b]", "", "--", "-h"));
    EXPECT_FALSE(arguments.json());
  }
}

TEST(CommandLine, AMessageStaysText) {
  for (const char* message : {"[a,b]", "- a list", "status", "-", "++", "a=b"}) {
    EXPECT_EQ(Parse({"run", message}).Text("MESSAGE"), message);
  }
  EXPECT_EQ(Parse({"run", "--", "--help"}).Text("MESSAGE"), "--help");
}

TEST(CommandLine, ASpecIsReadWithAbsoluteHostPaths) {
  SandboxChoice choice(Parse({"exec", "--harness", "./h/:rw", "--mount", "a:b:~/x", "--mount",
                              "/d:/e:rw", "--env", "K=a=b", "--env", "E=", "--memory", "2g",
                              "--cpus", "1.5", "--pids", "9", "--debugging", "true"}));
  const auto spec = choice.spec();
  const std::string cwd = std::filesystem::current_path();
  EXPECT_EQ(spec.getHarness().getSource().cStr(), cwd + "/h");
  EXPECT_TRUE(spec.getHarness().getWritable());
  ASSERT_EQ(spec.getMounts().size(), 2);
  EXPECT_EQ(spec.getMounts()[0].getSource().cStr(), cwd + "/a:b");
  EXPECT_STREQ(spec.getMounts()[0].getTarget().cStr(), "~/x");
  EXPECT_FALSE(spec.getMounts()[0].getWritable());
  EXPECT_TRUE(spec.getMounts()[1].getWritable());
  ASSERT_EQ(spec.getEnv().size(), 2);
  EXPECT_STREQ(kj::str(spec.getEnv()[0].getValue().asChars()).cStr(), "a=b");
  EXPECT_EQ(spec.getMemoryBytes(), 2ULL << 30);
  EXPECT_EQ(spec.getCpus(), 1.5);
  EXPECT_EQ(spec.getPids(), 9);
  EXPECT_TRUE(spec.getDebugging());
}

TEST(CommandLine, AValueThatWouldBeMisreadIsRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"--memory", "0"},       {"--disk", "lots"},   {"--cpus", "nan"},        {"--cpus", "inf"},
      {"--cpus", "-1"},        {"--pids", "1.5"},    {"--pids", "4294967296"}, {"--env", "K"},
      {"--env", "=v"},         {"--mount", "/a"},    {"--mount", "/a:b"},      {"--mount", ":/b"},
      {"--mount", "/a:/b:wr"}, {"--harness", ":rw"}, {"--image", ""},          {"-s", ""}};
  for (const auto& [option, value] : cases) {
    EXPECT_THROW(SandboxChoice(Parse({"exec", option, value, "true"})), UsageError)
        << option << " " << value;
  }
}

}  // namespace
}  // namespace splox::cli
