// The interface through which a run asks a model, whatever API is behind it.
#pragma once

#include <chrono>
#include <memory>

#include "loop/http/client.h"
#include "loop/providers/dialect.h"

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

 protected:
  ~Progress() = default;
};

class Model {
 public:
  virtual ~Model() = default;

  // Returns one whole reply, or throws an exception whose message is written for a person.
  virtual asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) = 0;

  virtual bool scripted() const { return false; }
};

// A model for one run. Throws if the provider's settings cannot work.
std::unique_ptr<Model> OpenModel(HttpClient& http, Provider provider);

}  // namespace splox::loop
