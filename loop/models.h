// The providers that one run asks: the agent's own, and those that hooks and `thinking` name.
#pragma once

#include <map>
#include <memory>

#include "loop/agent.h"
#include "loop/providers/model.h"
#include "loop/run_store.h"

namespace splox::loop {

struct ModelChoice {
  std::string provider;  // A slug, or an endpoint's id.
  bool endpoint = false;
  std::string model;

  // Returns a copy in which each non-empty field of `other` replaces ours.
  ModelChoice With(const Overrides& other) const;
};

Provider ReadProvider(const ModelChoice& choice, std::string asker, rpc::Provider::Reader wire);

class Models {
 public:
  // `agent` is read again whenever a provider is opened, so it may be filled in later.
  Models(HttpClient& http, RunStore& store, const Agent& agent)
      : http_(http), store_(store), agent_(agent) {}

  // Throws if the node has no such provider, or no key for it.
  asio::awaitable<Model*> Open(ModelChoice choice);

 private:
  HttpClient& http_;
  RunStore& store_;
  const Agent& agent_;
  std::map<std::pair<std::string, bool>, std::unique_ptr<Model>> open_;
};

// Hides the streamed text of a request whose reply is not the agent's answer. Retries, costs and
// dropped settings are passed on to `shown`, if that is given. With `asks_about_failures`, failures
// are passed on too.
class HiddenProgress final : public Progress {
 public:
  explicit HiddenProgress(Progress* shown = nullptr, bool asks_about_failures = false)
      : shown_(shown), asks_about_failures_(asks_about_failures) {}

  asio::awaitable<void> Show(const Delta&) override { co_return; }
  asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                 std::chrono::milliseconds delay) override;
  asio::awaitable<bool> Failed(const std::string& reason) override {
    return asks_about_failures_ ? shown_->Failed(reason) : Progress::Failed(reason);
  }
  asio::awaitable<void> Spent(Usage usage) override {
    if (shown_ != nullptr) co_await shown_->Spent(usage);
  }
  void Dropped(const DroppedSetting& dropped) override {
    if (shown_ != nullptr) shown_->Dropped(dropped);
  }
  void Record(const FailedAttempt& attempt) override {
    if (shown_ != nullptr) shown_->Record(attempt);
  }

 private:
  Progress* shown_;
  bool asks_about_failures_;
};

// Asks a model one question, without tools or history. See Engine.complete.
asio::awaitable<Message> AskOnce(HttpClient& http, Provider provider, std::string model,
                                 std::string question, bool needs_price,
                                 rpc::UsageSink::Client spent);

}  // namespace splox::loop
