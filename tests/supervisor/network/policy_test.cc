// Decisions about addresses. Nothing here sends a packet.
#include "supervisor/network/policy.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/errors.h"

namespace splox::network {
namespace {

Rules RulesOf(std::initializer_list<const char*> texts) {
  Rules rules;
  for (const char* text : texts) rules.push_back(Rule::Parse(text));
  return rules;
}

Range At(const char* text) { return Range::Parse(text).value(); }

Policy OfANode() { return {{At("198.51.100.7"), At("10.1.1.1")}, At("10.213.0.0/16")}; }

std::string ComplaintAbout(const std::string& text) {
  try {
    return "accepted as " + Rule::Parse(text).Text();
  } catch (...) {
    return CurrentFailure();
  }
}

TEST(Rule, HasOneSpelling) {
  for (const auto& [given, normal] :
       std::map<std::string, std::string>{{"Example.COM.", "example.com"},
                                          {"*.Example.com:443", "*.example.com:443"},
                                          {"*:80", "*:80"},
                                          {"10.0.0.0/8:5432", "10.0.0.0/8:5432"},
                                          {"10.1.2.3/32", "10.1.2.3"},
                                          {"::ffff:10.1.2.3", "10.1.2.3"},
                                          {"2001:DB8::1", "2001:db8::1"},
                                          {"[2001:db8:0::/32]:443", "[2001:db8::/32]:443"}}) {
    EXPECT_EQ(Rule::Parse(given).Text(), normal);
    EXPECT_EQ(Rule::Parse(normal), Rule::Parse(given));
  }
}

TEST(Rule, SaysWhatIsWrong) {
  using testing::HasSubstr;
  EXPECT_THAT(ComplaintAbout("https://example.com/"), HasSubstr("only the host"));
  EXPECT_THAT(ComplaintAbout("bücher.example"), HasSubstr("xn--"));
  EXPECT_THAT(ComplaintAbout("10.1.2.3/8"), HasSubstr("as 10.0.0.0/8"));
  for (const char* text : {"a:0", "a:65536", "a:", "a:http", "a:-1"}) {
    EXPECT_THAT(ComplaintAbout(text), HasSubstr("a port is")) << text;
  }
  for (const char* text : {"", ":80", "*.", "a*.b", "*.*", "a..b", "a b", "a,b", "a/b",
                           "10.0.0.256", "10.0.0.0/33", "10.1", "a\"\naccept"}) {
    EXPECT_THAT(ComplaintAbout(text), HasSubstr("use a name")) << text;
  }
}

TEST(Rule, CoversOnlyItsHostsAndPort) {
  const auto covers = [](const char* rule, const char* host, uint16_t port = 443) {
    return Rule::Parse(rule).Covers(Rule::For(host, port).value());
  };
  EXPECT_TRUE(covers("example.com", "EXAMPLE.com.", 22));
  EXPECT_TRUE(covers("*.example.com:443", "a.b.example.com"));
  EXPECT_TRUE(covers("203.0.113.0/24", "::ffff:203.0.113.9"));
  EXPECT_FALSE(covers("example.com:443", "example.com", 80));
  EXPECT_FALSE(covers("example.com", "a.example.com"));
  EXPECT_FALSE(covers("*.example.com", "example.com"));
  EXPECT_FALSE(covers("*.example.com", "badexample.com"));
  EXPECT_FALSE(covers("0.0.0.0/0", "example.com"));
  EXPECT_FALSE(covers("::/0", "203.0.113.9"));
  for (const char* host : {"*.example.com", "*", "10.0.0.0/8", "2130706433", "127.1", "a\r\nb"}) {
    EXPECT_FALSE(Rule::For(host, 443)) << host;
  }
}

TEST(Policy, NoWideRuleNamesASpecialAddress) {
  const Rules wide = RulesOf({"*", "0.0.0.0/0", "::/0", "128.0.0.0/1", "localhost"});
  for (const char* address :
       {"127.0.0.1", "127.9.9.9", "0.0.0.0", "10.0.0.1", "100.100.100.200", "169.254.169.254",
        "172.31.255.255", "192.168.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1",
        "fd00:ec2::254", "::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::a9fe:a9fe",
        "2002:7f00:1::", "198.51.100.7"}) {
    EXPECT_FALSE(OfANode().Permits(wide, At(address), 80)) << address;
    EXPECT_TRUE(OfANode().Permits(RulesOf({address}), At(address), 80)) << address;
  }
  for (const char* address : {"203.0.113.9", "172.32.0.1", "2001:db8::1", "64:ff9b::cb00:7109"}) {
    EXPECT_TRUE(OfANode().Permits({}, At(address), 80)) << address;
  }
}

TEST(Policy, APrivateRangeNamesNeitherTheNodeNorItsSandboxes) {
  const Rules rules = RulesOf({"10.0.0.0/8:80"});
  EXPECT_TRUE(OfANode().Permits(rules, At("10.1.1.2"), 80));
  EXPECT_FALSE(OfANode().Permits(rules, At("10.1.1.2"), 81));
  EXPECT_FALSE(OfANode().Permits(rules, At("10.1.1.1"), 80));
  EXPECT_FALSE(OfANode().Permits(rules, At("10.213.4.4"), 80));
  EXPECT_TRUE(OfANode().Permits(RulesOf({"10.213.0.0/16"}), At("10.213.4.4"), 80));
}

TEST(Policy, WhatAGrantAdmitsReachesNothingThatTheGrantDoesNot) {
  const char* bases[] = {"10.1.1.1",  "10.1.1.2",     "10.213.4.4",
                         "127.0.0.1", "198.51.100.7", "198.51.100.9"};
  const int widths[] = {0, 4, 8, 16, 24, 32};
  std::mt19937 random(6);
  const auto any_rule = [&] {
    const char* base = bases[random() % 6];
    const std::string block = base + ("/" + std::to_string(widths[random() % 6]));
    return Rule{"", At(block.c_str()), static_cast<uint16_t>(random() % 2 * 80)};
  };
  const Policy policy = OfANode();
  const auto reaches = [&](const Rule& rule, const char* address, uint16_t port) {
    return rule.Covers({"", At(address), port}) && policy.Permits({rule}, At(address), port);
  };
  int admitted = 0;
  for (int round = 0; round < 2000; ++round) {
    const Rule granted = any_rule(), asked = any_rule();
    if (!policy.Grants({granted}, asked)) continue;
    ++admitted;
    for (const char* address : bases) {
      for (const uint16_t port : {80, 81}) {
        EXPECT_LE(reaches(asked, address, port), reaches(granted, address, port))
            << granted.Text() << " " << asked.Text() << " " << address;
      }
    }
  }
  EXPECT_GT(admitted, 100);
}

}  // namespace
}  // namespace splox::network
