// The inner ends of `cp`, compute_download and a package's copies. Each is attached a pipe.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// Their "path" and "name" are lists of bytes, since they need not be UTF-8.
Result CopyIn(Call& call);
Result CopyOut(Call& call);

// Writes the bytes of the file "path", which may have "most_bytes".
Result Download(Call& call);

// The other end of that: makes the file "path", if as many "bytes" arrive or that is null.
Result ReceiveFile(Call& call);

}  // namespace splox::jail
