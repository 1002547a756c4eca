// The file tools. Each is documented in toolhost/packages/compute/.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

Result ComputeReadFile(Call& call);
Result ComputeWriteFile(Call& call);
Result ComputeEdit(Call& call);
Result ComputeView(Call& call);

}  // namespace splox::jail
