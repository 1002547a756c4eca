// The parsed arguments of a call. Large ones are parsed, checked and freed on threads.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "toolhost/tool.h"

namespace splox {

class CallArguments {
 public:
  explicit CallArguments(EventLoop& loop) : loop_(loop) {}
  CallArguments(const CallArguments&) = delete;
  ~CallArguments() noexcept { Discard(); }

  // Replaces any earlier arguments. Fails with the cause if the text is not JSON.
  Task<void> Parse(std::string text);

  // Returns what FindProblem in arguments.h returns.
  Task<std::optional<std::string>> Check(const Tool& tool);

  Json& json() { return *json_; }

 private:
  void Discard();

  EventLoop& loop_;
  std::shared_ptr<Json> json_;
  bool is_large_ = false;
};

}  // namespace splox
