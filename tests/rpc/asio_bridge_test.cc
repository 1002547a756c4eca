#include "rpc/asio_bridge.h"

#include <capnp/rpc-twoparty.h>
#include <gtest/gtest.h>
#include <kj/debug.h>
#include <sys/socket.h>

#include <boost/asio/post.hpp>
#include <random>

#include "rpc/cancellation.h"
#include "rpc/engine.capnp.h"

namespace splox::rpc {
namespace {

class BridgeTest : public testing::Test {
 protected:
  BridgeTest() {
    InstallKjLoop(io_);
    int fds[2];
    KJ_SYSCALL(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    near_ = WrapSocket(io_, fds[0]);
    far_ = WrapSocket(io_, fds[1]);
  }
  ~BridgeTest() noexcept override {}

  template <typename T>
  T Finish(kj::Promise<T> promise) {
    std::optional<kj::Exception> failure;
    std::optional<T> value;
    const auto task = promise.then([&](T&& result) { value.emplace(kj::mv(result)); })
                          .eagerlyEvaluate([&](kj::Exception&& e) { failure.emplace(kj::mv(e)); });
    RunUntil([&] { return value || failure; });
    if (!value) kj::throwFatalException(kj::mv(failure.value()));
    return kj::mv(*value);
  }

  void RunUntil(auto condition) {
    io_.restart();
    while (!condition()) ASSERT_GT(io_.run_one(), 0U) << "nothing is left to wait for";
  }

  asio::io_context io_{1};
  kj::Own<kj::AsyncIoStream> near_;
  kj::Own<kj::AsyncIoStream> far_;
};

// Echoes the message, and never answers an empty one.
class EchoEngine final : public Engine::Server {
 public:
  explicit EchoEngine(int& waiting) : waiting_(waiting) {}

  kj::Promise<void> answer(AnswerContext context) override {
    AllowCancellation(context);
    const auto message = context.getParams().getRequest().getMessage();
    context.getResults().initOutcome().setText(message);
    if (message.size() > 0) return kj::READY_NOW;
    ++waiting_;
    return kj::Promise<void>(kj::NEVER_DONE).attach(kj::defer([this] { --waiting_; }));
  }

 private:
  int& waiting_;
};

class BridgeRpcTest : public BridgeTest {
 protected:
  ~BridgeRpcTest() noexcept override {}

  asio::awaitable<std::string> Echo(std::string text, Deadline deadline = Deadline::max()) {
    auto request = client_.bootstrap().castAs<Engine>().answerRequest();
    request.initRequest().setMessage(text);
    const auto response = co_await Await(request.send(), deadline);
    co_return response.getOutcome().getText();
  }

  int waiting_ = 0;
  capnp::TwoPartyClient server_{*far_, kj::heap<EchoEngine>(waiting_),
                                capnp::rpc::twoparty::Side::SERVER};
  capnp::TwoPartyClient client_{*near_};
};

TEST_F(BridgeTest, BytesArriveInOrderHoweverWritesAndReadsAreSized) {
  std::mt19937 random(1);
  std::string sent(3 << 20, '\0');
  for (char& byte : sent) byte = static_cast<char>(random());
  // More pieces than one sendmsg takes, some of them empty, and more bytes than a socket holds.
  std::vector<kj::ArrayPtr<const kj::byte>> pieces;
  for (size_t at = 0; at < sent.size(); at += pieces.back().size()) {
    const size_t size = std::min<size_t>(random() % 3 * (random() % 2000), sent.size() - at);
    pieces.push_back(kj::arrayPtr(sent.data() + at, size).asBytes());
  }
  const auto writing = near_->write(kj::arrayPtr(pieces.data(), pieces.size()))
                           .then([&] { near_->shutdownWrite(); })
                           .eagerlyEvaluate(nullptr);

  std::string received;
  for (size_t got = 1; got > 0;) {
    std::string part(1 + random() % (1 << random() % 19), '\0');
    got = Finish(far_->tryRead(part.data(), 1 + random() % part.size(), part.size()));
    received.append(part, 0, got);
  }
  EXPECT_TRUE(received == sent);
}

TEST_F(BridgeTest, WritingToAClosedSocketFailsWithoutASignal) {
  far_ = nullptr;
  EXPECT_THROW(Finish(near_->write("x", 1).then([] { return true; })), kj::Exception);
}

TEST_F(BridgeTest, MoreEventsThanOneTurnRunsAllComplete) {
  kj::Promise<int> count = 0;
  for (int i = 0; i < 1000; ++i)
    count = count.then([](int n) { return n + 1; }).eagerlyEvaluate(nullptr);
  EXPECT_EQ(Finish(kj::mv(count)), 1000);
}

asio::awaitable<void> WaitThenAct(Wakeup& wakeup, std::shared_ptr<bool> acted) {
  co_await wakeup.Wait();
  *acted = true;
}

TEST_F(BridgeTest, ACancelledCoroutineDoesNothingMoreEvenIfItsWaitHadEnded) {
  Wakeup wakeup(io_.get_executor());
  const auto acted = std::make_shared<bool>(false);
  auto task = Spawn(io_, WaitThenAct(wakeup, acted));
  io_.poll();
  asio::post(io_, [&] {
    wakeup.Notify();
    task = nullptr;
  });
  RunUntil([&] { return acted.use_count() == 1; });
  EXPECT_FALSE(*acted);
}

TEST_F(BridgeTest, ACoroutineDroppedBeforeItStartsEnds) {
  Wakeup never(io_.get_executor());
  const auto acted = std::make_shared<bool>(false);
  std::ignore = Spawn(io_, WaitThenAct(never, acted));
  io_.poll();
  EXPECT_EQ(acted.use_count(), 1);
  EXPECT_FALSE(*acted);
}

TEST_F(BridgeRpcTest, CallsOfAnySizeReturnTheirResults) {
  for (const size_t size : {1, 5000, 70000, 4000000}) {
    const std::string text(size, 'x');
    EXPECT_TRUE(Finish(Spawn(io_, Echo(text))) == text) << size;
  }
}

TEST_F(BridgeRpcTest, DroppingASpawnedCoroutineCancelsItsRemoteCall) {
  auto task = Spawn(io_, Echo(""));
  RunUntil([&] { return waiting_ == 1; });
  task = nullptr;
  RunUntil([&] { return waiting_ == 0; });
  EXPECT_EQ(Finish(Spawn(io_, Echo("still here"))), "still here");
}

TEST_F(BridgeRpcTest, APassedDeadlineThrowsAndCancelsTheRemoteCall) {
  EXPECT_THROW(Finish(Spawn(io_, Echo("", std::chrono::steady_clock::now()))), kj::Exception);
  EXPECT_EQ(Finish(Spawn(io_, Echo("next"))), "next");
  io_.poll();
  EXPECT_EQ(waiting_, 0);
}

TEST_F(BridgeRpcTest, ALostPeerFailsTheCallThatWaitsForIt) {
  auto task = Spawn(io_, Echo(""));
  RunUntil([&] { return waiting_ == 1; });
  far_->shutdownWrite();
  try {
    Finish(kj::mv(task));
    FAIL() << "the call returned";
  } catch (const kj::Exception& exception) {
    EXPECT_EQ(exception.getType(), kj::Exception::Type::DISCONNECTED);
  }
}

}  // namespace
}  // namespace splox::rpc
