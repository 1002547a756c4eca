// What the unit tests of runs share: an event loop and a store, but no sandbox.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "base/errors.h"
#include "supervisor/store/ledger.h"
#include "supervisor/store/store.h"

namespace splox {

class RunsFixture : public testing::Test {
 protected:
  struct Directory {
    Directory() { EXPECT_NE(mkdtemp(path.data()), nullptr); }
    ~Directory() { std::filesystem::remove_all(path); }

    std::string path = testing::TempDir() + "runs-XXXXXX";
  };

  // KJ's destructors may throw, which a test's destructor must not.
  ~RunsFixture() noexcept override = default;

  // Lets the event loop do all the work that is ready.
  void Settle() { loop_.io().waitScope.poll(); }

  bool IsReady(kj::Promise<void>& promise) { return promise.poll(loop_.io().waitScope); }

  // Returns the message with which `work` fails, or empty text if it succeeds.
  template <typename Work>
  static std::string RefusalOf(Work work) {
    try {
      work();
    } catch (...) {
      return CurrentFailure();
    }
    return "";
  }

  Directory directory_;
  EventLoop loop_{[](kj::StringPtr failure) { ADD_FAILURE() << failure.cStr(); }};
  Store store_{directory_.path + "/node.db"};
  NodeEvents node_events_{loop_, store_.database()};
};

}  // namespace splox
