// The kinds of request that code in a sandbox can make of the node, and who may make each.
#pragma once

#include <cstdint>
#include <string_view>

namespace splox {

enum class RequestKind : uint8_t {
  kFilesRead,
  kFilesWrite,
  kMemoryRecall,
  kMemorySave,
  kMemoryForget,
  kMemoryNotes,
  kMemoryChat,
  kHarnessAsk,
  kHarnessMcp,
  kHarnessMcpTools,
  kHarnessIdentity,
  kHarnessHooks,
  kHarnessBefore,
  kHarnessEval,
  kHarnessKeep,
  kEvalsRun,
  kAgentsCall,
  kAgentsReturn,
  kAgentsState,
  kAgentsWait,
  kAgentsCancel,
  kAgentsMessages,
  kAgentsTasks,
  kSudoRun,
  kRunConversation,
  kRunTurn,
  kMemoryWindow,
  kLoopAsk,
  kLlmAsk,
  kStoreId,
  kStoreGet,
  kStoreSet,
};

// What happens to a request in progress when its run ends.
enum class RequestLifetime : uint8_t {
  kEndsWithRun,      // The request needs the run's loop, so it is cancelled.
  kEndsIfCancelled,  // The request goes on, unless the run was cancelled.
  kIndependent,      // The request goes on: a script may wait for an agent after its own run.
};

struct RequestRule {
  enum class Sender : uint8_t { kSandbox, kAnyPackage, kMemoryPackage, kHarnessPackage };

  std::string_view name;
  RequestKind kind;
  Sender sender;
  RequestLifetime lifetime;
};

// Returns the rule for the request with that name. `package` is the key of the package that sent
// the request, or empty if the run's own sandbox did. Fails if that sender may not make it.
const RequestRule& RequireAllowedRequest(std::string_view name, std::string_view package);

}  // namespace splox
