// Runs one case of a harness's evals/ folder. The node makes a throw-away fork for each attempt,
// and the tool host does the planning and the scoring.
#pragma once

#include "supervisor/runs/runs.h"
#include "supervisor/tools/requests/request.h"

namespace splox {

struct EvalCase {
  std::string name;
  double timeout_seconds;
  std::string provider;
  std::string model;
  std::string draft = "null";  // JSON: scenarios that stand in for a file.
  std::string caller;          // The id of the agent's run that has asked for it, if one has.
};

class Evals {
 public:
  struct Parts {
    EventLoop& loop;
    const Config& config;
    Store& store;
    AuditLog& audit;
    Tenants& tenants;
    Sandboxes& sandboxes;
    Checkpoints& checkpoints;
    Runs& runs;
  };

  explicit Evals(const Parts& parts) : parts_(parts) {}

  // Has the tool host of `source` plan the case and score it. Between the two, each attempt of the
  // plan is made in a fresh fork, which is then removed. Gives the outcome as JSON.
  Task<std::string> EvaluateInFork(Sandbox& source, EvalCase asked);

  // Serves splox.evals.run, with which an attempt has an agent answer a message in its fork.
  Task<std::string> RunForEval(Request request);

 private:
  const Parts parts_;
};

// Whether RunForEval began that chat in a fork of `source`.
bool IsEvalChatOf(std::string_view chat, const Sandbox& source);

}  // namespace splox
