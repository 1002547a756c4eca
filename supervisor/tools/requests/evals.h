// The node's part in running a case of evals/.
#pragma once

#include "supervisor/tools/requests/requests.h"

namespace splox {

struct EvalCase {
  std::string name;
  double timeout_seconds;
  std::string provider;
  std::string model;
  std::string draft = "null";  // JSON: scenarios that stand in for a file.
};

// Has the tool host of `source` plan the case and score it. Between the two, each attempt of the
// plan is made in a fresh fork, which is then removed. Gives the outcome as JSON.
Task<std::string> EvaluateInFork(Node& node, Sandbox& source, EvalCase asked);

// For such an attempt: has an agent answer a message in the fork.
Task<std::string> RunForEval(Request request);

// Whether it is a fork in which an attempt is made.
bool IsEvalFork(const Sandbox& sandbox);

// Whether RunForEval began that chat in a fork of `source`.
bool IsEvalChatOf(std::string_view chat, const Sandbox& source);

}  // namespace splox
