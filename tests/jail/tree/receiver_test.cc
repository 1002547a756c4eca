#include "jail/protocol/tree/receiver.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/descriptors.h"

namespace splox::tree {
namespace {

namespace fs = std::filesystem;

std::string File(const std::string& name, const std::string& bytes, uint32_t mode = 0644) {
  return EncodeRecord({.kind = Kind::kFile, .mode = mode, .size = bytes.size()}, name) + bytes;
}

std::string Link(const std::string& name, const std::string& target) {
  return EncodeRecord({.kind = Kind::kLink, .size = target.size()}, name) + target;
}

std::string Directory(const std::string& name, const std::string& entries, uint32_t mode = 0755) {
  return EncodeRecord({.kind = Kind::kDirectory, .mode = mode}, name) + entries +
         EncodeRecord({.kind = Kind::kLeave}, "");
}

std::set<std::string> Names(const fs::path& directory) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(directory)) names.insert(entry.path().filename());
  return names;
}

class ReceiverTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "splox-receiver-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
    outside_ = root_ / "outside";
    copy_ = root_ / "into/copy";
    fs::create_directories(outside_);
    fs::create_directories(root_ / "into");
    std::ofstream(outside_ / "canary") << "untouched";
  }

  void TearDown() override {
    EXPECT_EQ(Names(root_), (std::set<std::string>{"into", "outside"}));
    EXPECT_EQ(Names(outside_), std::set<std::string>{"canary"});
    EXPECT_EQ(ReadFile(outside_ / "canary"), "untouched");
    EXPECT_TRUE(std::ranges::includes(std::set<std::string>{"copy"}, Names(root_ / "into")));
    fs::remove_all(root_);
  }

  void Feed(const std::string& entry) {
    const Fd stream = MakeMemoryFile("tree", EncodeRecord({.kind = Kind::kBegin}, "") + entry);
    Receive(stream, root_ / "into", "copy");
  }

  fs::path root_, outside_, copy_;
};

TEST_F(ReceiverTest, RefusesNamesThatLeadElsewhere) {
  for (const std::string& name :
       {std::string(".."), std::string("."), std::string(), std::string("../../outside/canary"),
        (outside_ / "canary").string(), std::string("a/"), std::string("..\0a", 4),
        std::string(256, 'n')}) {
    EXPECT_THROW(Feed(Directory("", File(name, "changed"))), kj::Exception) << name;
    EXPECT_THROW(Feed(Directory("", Directory(name, File("f", "")))), kj::Exception) << name;
    EXPECT_TRUE(fs::is_empty(copy_));
  }
}

TEST_F(ReceiverTest, TheStreamDoesNotNameTheCopy) {
  EXPECT_THROW(Feed(File("other", "text")), kj::Exception);
}

TEST_F(ReceiverTest, EntersNoLinkThatCameOrWasThere) {
  const std::string through = Directory("way", File("canary", "changed"));
  EXPECT_THROW(Feed(Directory("", Link("way", outside_) + through)), kj::Exception);
  ASSERT_TRUE(fs::is_symlink(copy_ / "way"));
  EXPECT_THROW(Feed(Directory("", through)), kj::Exception);
  fs::remove_all(copy_);
  Feed(Link("", outside_));
  EXPECT_THROW(Feed(Directory("", File("canary", "changed"))), kj::Exception);
}

TEST_F(ReceiverTest, AFileReplacesALinkAndNotItsTarget) {
  fs::create_directory(copy_);
  fs::create_hard_link(outside_ / "canary", copy_ / "hard");
  Feed(
      Directory("", Link("soft", outside_ / "canary") + File("soft", "new") + File("hard", "new")));
  EXPECT_EQ(ReadFile(copy_ / "soft") + ReadFile(copy_ / "hard"), "newnew");
}

TEST_F(ReceiverTest, GivesNoSetIdBitAndMakesNoDevice) {
  Feed(Directory("", File("a", "", 06755) + File("b", "", S_IFCHR | 0600), 06750));
  EXPECT_EQ(fs::status(copy_).permissions(), fs::perms(0750));
  EXPECT_EQ(fs::status(copy_ / "a").permissions(), fs::perms(0755));
  EXPECT_TRUE(fs::is_regular_file(copy_ / "b"));
  EXPECT_THROW(Feed(EncodeRecord({.kind = Kind{}}, "")), kj::Exception);
}

TEST_F(ReceiverTest, AStreamCutAnywhereLeavesTheOldFile) {
  Feed(Directory("", File("file", "old")));
  const std::string whole = Directory("", File("file", "the new text"));
  for (size_t size = 0; size < whole.size() - sizeof(Header); ++size) {
    EXPECT_THROW(Feed(whole.substr(0, size)), StreamCut);
    EXPECT_EQ(Names(copy_), std::set<std::string>{"file"});
    EXPECT_EQ(ReadFile(copy_ / "file"), "old");
  }
}

TEST_F(ReceiverTest, RefusesEndlessDepthAndHugeTargets) {
  std::string nest;
  for (size_t depth = 0; depth < kDeepest; ++depth) nest = Directory("d", nest);
  EXPECT_THROW(Feed(Directory("", nest)), kj::Exception);
  EXPECT_THROW(Feed(EncodeRecord({.kind = Kind::kLink, .size = 1ULL << 60}, "")), kj::Exception);
}

}  // namespace
}  // namespace splox::tree
