// Makes the ids under which sandboxes, runs and chats are recorded.
#pragma once

#include <string>

#include "base/random.h"

namespace splox {

inline std::string NewSandboxId() { return RandomId(6); }
inline std::string NewRunId() { return "run_" + RandomId(8); }
inline std::string NewChatId() { return "chat_" + RandomId(8); }

}  // namespace splox
