// What a hook's `t` asks of the node. Each answer is JSON. See docs/internals/protocols.md.
#pragma once

#include "supervisor/runs/engine.h"
#include "supervisor/tools/requests/request.h"

namespace splox {

class HookRequests {
 public:
  struct Parts {
    EventLoop& loop;
    Store& store;
    Space& space;
    AuditLog& audit;
    Engine& engine;
  };

  explicit HookRequests(const Parts& parts) : parts_(parts) {}

  // t.llm.
  Task<std::string> AskModelForHook(Request request);

  // t.store.
  Task<std::string> ReadHarnessStore(Request request);
  Task<std::string> WriteHarnessStore(Request request);

 private:
  const Parts parts_;
};

// t.harness_id.
Task<std::string> TellHarnessId(Request request);

// What only the loop knows, such as t.system and t.history.
Task<std::string> AskRunningLoop(Request request);

// The run's snapshot for hooks.
Task<std::string> TellTurn(Request request);

}  // namespace splox
