// Tells the supervisor whether stopping the sandbox would end any of the user's processes.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// The result is true or false. The node's own processes do not count, and neither do tool hosts.
Result HasProcesses(Call& call);

}  // namespace splox::jail
