// Names that users choose, and ids that the node makes.
#pragma once

#include <string>
#include <string_view>

#include "base/random.h"

namespace splox {

// Fails unless `name` is fit to name a `noun`, such as "sandbox".
void CheckName(std::string_view noun, std::string_view name);

inline std::string NewSandboxId() { return RandomId(6); }
inline std::string NewRunId() { return "run_" + RandomId(8); }
inline std::string NewChatId() { return "chat_" + RandomId(8); }

// A tenant's sandbox is NAME@TENANT to the node. The tenant of any other is empty.
std::string TenantOf(std::string_view sandbox);
std::string WithoutTenant(std::string_view sandbox);
std::string WithTenant(const std::string& name, const std::string& tenant);

}  // namespace splox
