#include "supervisor/git/remote.h"

#include <gtest/gtest.h>

#include "base/errors.h"
#include "supervisor/config/git_address.h"

namespace splox::git {
namespace {

const Config kConfig = [] {
  Config config;
  config.remotes = {{"host", {.url_prefix = "https://git.example"}},
                    {"team", {.url_prefix = "https://git.example/team", .push = true}},
                    {"vault", {.url = "https://git.example/team/vault.git", .push = false}}};
  return config;
}();

std::string TableFor(const std::string& wanted) {
  const auto remote = FindRemote(kConfig, "", wanted);
  return remote ? remote->name : "none";
}

TEST(RemoteTest, TheNarrowestTableApplies) {
  EXPECT_EQ(TableFor("https://git.example/teams/x"), "host");
  EXPECT_EQ(TableFor("HTTPS://Git.Example:443//team/x/"), "team");
  EXPECT_EQ(TableFor("https://git.example/team/vault"), "vault");
  EXPECT_EQ(TableFor("https://git.example/team/v%61ult.git"), "vault");
  EXPECT_EQ(TableFor("vault"), "vault");
}

TEST(RemoteTest, APrefixCoversNoOtherHostPortOrScheme) {
  for (const char* wanted :
       {"https://git.example.invalid/team/x", "https://git.example:8443/team/x",
        "http://git.example/team/x", "/team/x", "team", ""}) {
    EXPECT_EQ(TableFor(wanted), "none") << wanted;
  }
}

TEST(RemoteTest, AnAddressThatCouldMeanAnotherPlaceIsRefused) {
  for (const char* text :
       {"https://git.example@other.invalid/x", "https://git.example\\.invalid/x",
        "https://git.example#.invalid/", "https://git.example/team/../x",
        "https://git.example/team/%2E./x", "https://git.example/team/%252e%252e/x",
        "https://git.example/team/..;/x", "https://git.example/team/x\n", "https:///x", "/srv/../x",
        "file:///srv/%2e%2e/x", "ext::true", "fd::3", "--upload-pack=true", "git@git.example:x"}) {
    EXPECT_THROW(NormalAddress(text), kj::Exception) << text;
  }
}

TEST(RemoteTest, OnlyTheOriginIsPushedToUnlessTheConfigSays) {
  const auto may_push = [](const char* origin, const char* wanted) {
    const auto remote = FindRemote(kConfig, origin, wanted);
    return remote && remote->may_push;
  };
  EXPECT_TRUE(may_push("/srv/harness", "/srv/harness/"));
  EXPECT_TRUE(may_push("https://git.example/x", "https://git.example/x.git"));
  EXPECT_TRUE(may_push("", "https://git.example/team/x"));
  EXPECT_FALSE(may_push("", "https://git.example/x"));
  EXPECT_FALSE(may_push("https://git.example/team/vault.git", "vault"));
}

}  // namespace
}  // namespace splox::git
