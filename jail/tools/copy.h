// The inner ends of `cp` and compute_download. Each is attached a pipe.
#pragma once

#include "jail/tools/call.h"

namespace splox::jail {

// Their "path" and "name" are lists of bytes, since they need not be UTF-8.
Result CopyIn(Call& call);
Result CopyOut(Call& call);

// Writes the bytes of the file "path", which may have "most_bytes".
Result Download(Call& call);

}  // namespace splox::jail
