#include "supervisor/tools/requests/request_kinds.h"

#include "base/errors.h"
#include "base/wording.h"

namespace splox {
namespace {

// This has a namespace of its own to keep the short names from the library's other files.
namespace request_rules {

using enum RequestKind;
using enum RequestLifetime;
using enum RequestRule::Sender;

constexpr RequestRule kAll[] = {
    {"files.read", kFilesRead, kAnyPackage, kEndsIfCancelled},
    {"files.write", kFilesWrite, kAnyPackage, kEndsIfCancelled},
    {"memory.recall", kMemoryRecall, kMemoryPackage, kEndsIfCancelled},
    {"memory.save", kMemorySave, kMemoryPackage, kEndsIfCancelled},
    {"memory.forget", kMemoryForget, kMemoryPackage, kEndsIfCancelled},
    {"memory.notes", kMemoryNotes, kMemoryPackage, kEndsIfCancelled},
    {"memory.chat", kMemoryChat, kMemoryPackage, kEndsIfCancelled},
    {"harness.ask", kHarnessAsk, kHarnessPackage, kEndsIfCancelled},
    {"harness.mcp", kHarnessMcp, kHarnessPackage, kEndsIfCancelled},
    {"harness.mcp_tools", kHarnessMcpTools, kHarnessPackage, kEndsIfCancelled},
    {"harness.identity", kHarnessIdentity, kHarnessPackage, kEndsIfCancelled},
    {"harness.hooks", kHarnessHooks, kHarnessPackage, kEndsIfCancelled},
    {"harness.before", kHarnessBefore, kHarnessPackage, kEndsIfCancelled},
    {"harness.eval", kHarnessEval, kHarnessPackage, kEndsIfCancelled},
    {"harness.keep", kHarnessKeep, kHarnessPackage, kEndsIfCancelled},
    {"evals.run", kEvalsRun, kSandbox, kEndsWithRun},
    {"agents.call", kAgentsCall, kSandbox, kIndependent},
    {"agents.return", kAgentsReturn, kSandbox, kIndependent},
    {"agents.state", kAgentsState, kSandbox, kIndependent},
    {"agents.wait", kAgentsWait, kSandbox, kIndependent},
    {"agents.cancel", kAgentsCancel, kSandbox, kIndependent},
    {"agents.messages", kAgentsMessages, kSandbox, kIndependent},
    {"agents.tasks", kAgentsTasks, kSandbox, kIndependent},
    {"sudo.run", kSudoRun, kSandbox, kEndsIfCancelled},
    {"run.conversation", kRunConversation, kSandbox, kEndsIfCancelled},
    {"run.turn", kRunTurn, kSandbox, kEndsIfCancelled},
    {"memory.window", kMemoryWindow, kMemoryPackage, kEndsIfCancelled},
    {"loop.ask", kLoopAsk, kSandbox, kEndsWithRun},
    {"llm.ask", kLlmAsk, kSandbox, kEndsWithRun},
    {"store.id", kStoreId, kSandbox, kEndsIfCancelled},
    {"store.get", kStoreGet, kSandbox, kEndsIfCancelled},
    {"store.set", kStoreSet, kSandbox, kEndsIfCancelled},
};

bool Admits(RequestRule::Sender sender, std::string_view package) {
  switch (sender) {
    case kSandbox:
      return package.empty();
    case kAnyPackage:
      return !package.empty();
    case kMemoryPackage:
      return package == "memory";
    case kHarnessPackage:
      return package == "harness";
  }
  return false;
}

}  // namespace request_rules
}  // namespace

const RequestRule& RequireAllowedRequest(std::string_view name, std::string_view package) {
  for (const RequestRule& rule : request_rules::kAll) {
    if (rule.name == name && request_rules::Admits(rule.sender, package)) return rule;
  }
  Fail(Quoted(name) + " cannot be asked from here.");
}

}  // namespace splox
