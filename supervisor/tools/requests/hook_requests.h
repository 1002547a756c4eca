// What a hook's `t` asks of the node. See docs/internals/protocols.md.
#pragma once

#include "supervisor/tools/requests/requests.h"

namespace splox {

// t.llm.
Task<std::string> AskModelForHook(Request request);

// t.harness_id and t.store.
Task<std::string> TellHarnessId(Request request);
Task<std::string> ReadHarnessStore(Request request);
Task<std::string> WriteHarnessStore(Request request);

// What only the loop knows, such as t.system and t.history.
Task<std::string> AskRunningLoop(Request request);

// The run's snapshot for hooks.
Task<std::string> TellTurn(Request request);

}  // namespace splox
