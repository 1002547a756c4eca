// The interface between a worker and the tools that run in it: a call's arguments, its result, and
// running programs for it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "base/exact_json.h"
#include "guest/init/login.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// A tool's result. Bytes that are not UTF-8, and NUL, reach the caller as U+FFFD.
using Result = exact::Json;

// A tool throws this if its arguments are wrong, and calls Fail for any other error. Write both
// kinds of message for a model to read.
struct InvalidArguments {
  std::string message;
};

struct Program {
  std::vector<std::string> argv;
  std::string cwd;
  std::vector<std::string> env;  // NAME=VALUE. These override the call's environment.
  std::string input;
  std::vector<int> more_fds;  // Its descriptors from 3 on.

  // Gets standard output as it comes, and returns false to have the program killed. Without it, the
  // output is collected, and more than 16 MiB is a failure.
  std::function<bool(std::string_view)> on_output;
};

struct Finished {
  int code;  // As a shell would give it.
  std::string out;
  std::string err;  // Only the head and the tail of a long text.
};

// One call of a tool. Files are opened, and programs run, as the sandbox's login, unless the
// argument "user" says "root" or the request has an `account`.
class Call {
 public:
  Call(const ToolCall& request, std::vector<Fd> attached, int supervisor, int children);

  const ToolCall& request() const { return request_; }
  const nlohmann::json& operator[](const char* argument) const { return arguments_.at(argument); }

  // For an argument that most callers leave out.
  bool IsSet(const char* argument) const { return arguments_.value(argument, false); }

  bool as_root() const { return arguments_.value("user", "") == "root"; }

  // A path argument, made absolute.
  std::string Path(const char* argument) const;

  // Runs a program to its end. Fails if it cannot be started.
  Finished Run(const Program& program);

  // Waits until `fd` is ready for the poll `events`. If the supervisor cancels the call meanwhile,
  // this ends the worker and its descendants, as Run does.
  void Await(int fd, short events);

  // Passes on to the supervisor what a session has reported of the call's output.
  void Report(OutputReport output) const;

  std::vector<Fd> attached;
  std::string note;  // For the caller. It is added to the result's "message".

 private:
  [[noreturn]] static void GiveUp();

  const ToolCall& request_;
  nlohmann::json arguments_;
  int supervisor_;
  int children_;
};

// Runs `tool`, and turns its result or refusal into an answer.
ToolAnswer AnswerWith(const std::function<Result()>& tool);

}  // namespace splox::jail
