// A test fixture with a Store in a temporary directory, and an event loop.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>

#include "supervisor/store/store.h"

namespace splox {

class TemporaryStore : public testing::Test {
 protected:
  TemporaryStore() : path_(std::filesystem::path(mkdtemp(directory_.data())) / "node.db") {
    Reopen();
  }

  ~TemporaryStore() noexcept override {
    store_.reset();
    std::filesystem::remove_all(directory_);
  }

  // Opens the store as the next supervisor would.
  void Reopen() { store_.emplace(path_); }

  Database& database() { return store_->database(); }
  void Wait(kj::Promise<void> promise) { promise.wait(loop_.io().waitScope); }

  int64_t Count(const char* sql) {
    int64_t count = -1;
    database().Run(sql, {}, [&](auto& row) { count = row.Integer(0); });
    return count;
  }

  // Succeeds if `work` fails with a message that contains `words`.
  static testing::AssertionResult FailsWith(const char* words, const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      const std::string failure = CurrentFailure();
      return testing::AssertionResult(failure.find(words) != std::string::npos) << failure;
    }
    return testing::AssertionFailure() << "it did not fail";
  }

  std::string directory_ = testing::TempDir() + "splox-store-XXXXXX";
  const std::filesystem::path path_;
  std::optional<Store> store_;
  EventLoop loop_{[](kj::StringPtr failure) { ADD_FAILURE() << failure.cStr(); }};
};

}  // namespace splox
