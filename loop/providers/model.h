// The interface through which a run asks a model, whatever API is behind it.
#pragma once

#include <chrono>
#include <memory>
#include <stdexcept>

#include "loop/http/client.h"
#include "loop/providers/dialect.h"
#include "loop/providers/facts.h"

namespace splox::loop {

// Is told what happens while a reply is awaited.
class Progress {
 public:
  virtual asio::awaitable<void> Show(const Delta& delta) = 0;

  // Attempt number `attempt` has failed, so the deltas that it showed no longer count.
  virtual asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                         std::chrono::milliseconds delay) = 0;

  // Called when an attempt has failed. Return true to stop retrying, which makes Ask throw.
  virtual asio::awaitable<bool> Failed(const std::string& /*reason*/) { co_return false; }

  // The provider may charge for an attempt that will not be in the usage of the reply.
  virtual asio::awaitable<void> Spent(Usage /*usage*/) { co_return; }

  virtual void Dropped(const DroppedSetting& /*dropped*/) {}

  // Called for every attempt that fails, even if the request is then changed to suit the provider.
  virtual void Record(const FailedAttempt& /*attempt*/) {}

 protected:
  ~Progress() = default;
};

// Passes on whatever a derived class does not handle itself.
class PassingProgress : public Progress {
 public:
  explicit PassingProgress(Progress& shown) : shown_(shown) {}

  asio::awaitable<void> Show(const Delta& delta) override { return shown_.Show(delta); }
  asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                 std::chrono::milliseconds delay) override {
    return shown_.Retrying(attempt, reason, delay);
  }
  asio::awaitable<bool> Failed(const std::string& reason) override { return shown_.Failed(reason); }
  asio::awaitable<void> Spent(Usage usage) override { return shown_.Spent(std::move(usage)); }
  void Dropped(const DroppedSetting& dropped) override { shown_.Dropped(dropped); }
  void Record(const FailedAttempt& attempt) override { shown_.Record(attempt); }

 protected:
  ~PassingProgress() = default;
  Progress& shown() { return shown_; }

 private:
  Progress& shown_;
};

// The provider has refused what a request holds, so only a changed request can succeed.
struct InputRefused : std::runtime_error {
  enum class Cause {
    kTooLong,  // More tokens than the window, or more bytes than a request may have.
    kImage,    // The model sees no images, or not these.
    kContent,  // A filter has refused the request's text.
  };

  InputRefused(const std::string& what, Cause cause) : runtime_error(what), cause(cause) {}

  Cause cause;
  // For kTooLong, where the provider has said them. Otherwise zero.
  uint64_t window_tokens = 0;
  uint64_t request_tokens = 0;
};

class Model {
 public:
  virtual ~Model() = default;

  // Returns one whole reply, or throws an exception whose message is written for a person.
  virtual asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) = 0;

  virtual asio::awaitable<ModelFacts> Facts(std::string /*model*/) { co_return ModelFacts(); }

  virtual bool scripted() const { return false; }
};

// A model for one run. Throws if the provider's settings cannot work.
std::unique_ptr<Model> OpenModel(HttpClient& http, Provider provider);

}  // namespace splox::loop
