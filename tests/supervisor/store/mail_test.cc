#include "supervisor/store/mail.h"

#include "tests/supervisor/store/temporary_store.h"

namespace splox {
namespace {

class MailTest : public TemporaryStore {
 protected:
  int64_t Send(const std::string& actor, const std::string& text, const std::string& key = "") {
    return mail_.Add(actor, {.key = key, .text = text, .received_at = 1});
  }

  void Answer(int64_t id) { mail_.Update({.id = id, .status = "completed"}); }

  Mail mail_{database()};
};

TEST_F(MailTest, EachActorGetsItsOwnMessagesWholeAndInOrder) {
  const std::string text(1000, 'x');
  const int64_t first = Send("one", text), other = Send("two", "b"), second = Send("one", "c");
  EXPECT_EQ(mail_.Next("one").value().text, text);
  EXPECT_EQ(mail_.Find("one", first).value().text.size(), 200U);
  EXPECT_FALSE(mail_.Find("one", other));
  Answer(first);
  EXPECT_EQ(mail_.Next("one").value().id, second);
  EXPECT_EQ(mail_.CountOpen("one"), 1);
}

TEST_F(MailTest, RetentionDeletesOnlyAnsweredMessages) {
  Answer(Send("one", "answered"));
  const int64_t open = Send("one", "open");
  EXPECT_FALSE(mail_.DeleteAnswered(1));
  EXPECT_TRUE(mail_.DeleteAnswered(2));
  ASSERT_EQ(mail_.Latest("one", 10).size(), 1U);
  EXPECT_TRUE(mail_.Find("one", open));
}

TEST_F(MailTest, TheKeyOfASignedBodyOutlivesItsMessageUnlessItWasReleased) {
  const std::string key = "webhook:push:signed-body:00";
  const int64_t undone = Send("one", "body", key);
  EXPECT_EQ(mail_.FindByKey("one", key).value().id, undone);
  Answer(undone);
  mail_.ReleaseKey(undone);
  EXPECT_FALSE(mail_.FindByKey("one", key));
  Answer(Send("one", "body", key));
  mail_.DeleteAnswered(2);
  EXPECT_TRUE(FailsWith("delivered before", [&] { Send("one", "body", key); }));
}

TEST_F(MailTest, AFullMailboxRefusesMessagesUntilOneIsAnswered) {
  const int64_t large = Send("one", "large");
  database().Run("UPDATE letters SET bytes = 256 << 20");
  EXPECT_TRUE(FailsWith("mailbox is full", [&] { Send("one", "more"); }));
  Send("two", "more");
  Answer(large);
  Send("one", "more");
  EXPECT_EQ(mail_.CountOpen("one"), 1);
}

}  // namespace
}  // namespace splox
