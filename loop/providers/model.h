// A model as a run sees it, whatever API is behind it.
#pragma once

#include <chrono>
#include <memory>

#include "loop/http/client.h"
#include "loop/providers/dialect.h"

namespace splox::loop {

// What happens while a reply is awaited.
class Progress {
 public:
  virtual asio::awaitable<void> Show(const Delta& delta) = 0;

  // Attempt number `attempt` failed, and what it showed is void.
  virtual asio::awaitable<void> Retrying(unsigned attempt, const std::string& reason,
                                         std::chrono::milliseconds delay) = 0;

  // An attempt has failed. True means that no other is to be made, so that Ask throws.
  virtual asio::awaitable<bool> Failed(const std::string& /*reason*/) { co_return false; }

 protected:
  ~Progress() = default;
};

class Model {
 public:
  virtual ~Model() = default;

  // One whole reply, or an exception that is written for a person.
  virtual asio::awaitable<Message> Ask(const Prompt& prompt, Progress& progress) = 0;

  virtual bool scripted() const { return false; }
};

// A model for one run. Throws if the provider's settings cannot work.
std::unique_ptr<Model> OpenModel(HttpClient& http, Provider provider);

}  // namespace splox::loop
