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

  // Implements t.llm.
  Task<std::string> AskModelForHook(Request request);

  // These two implement t.store.
  Task<std::string> ReadHarnessStore(Request request);
  Task<std::string> WriteHarnessStore(Request request);

 private:
  const Parts parts_;
};

// Implements t.harness_id.
Task<std::string> TellHarnessId(Request request);

// Asks the loop for what only it knows, such as t.system and t.history.
Task<std::string> AskRunningLoop(Request request);

// Returns Run::turn(), which tells hooks where the loop stands.
Task<std::string> TellTurn(Request request);

}  // namespace splox
