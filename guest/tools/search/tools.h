// The search tools. Each is documented in toolhost/packages/compute/.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

Result ComputeGrep(Call& call);
Result ComputeGlob(Call& call);

}  // namespace splox::jail
