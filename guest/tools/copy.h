// The sandbox's end of `cp`, compute_download and a package's copies. Each call has a pipe
// attached.
#pragma once

#include "guest/tools/call.h"

namespace splox::jail {

// The arguments "path" and "name" are lists of bytes, since they need not be UTF-8.
Result CopyIn(Call& call);
Result CopyOut(Call& call);

// Writes the file "path" to the pipe. Fails if the file is larger than "most_bytes".
Result Download(Call& call);

// The reverse of Download: makes the file "path" from the pipe. Unless "bytes" is null, exactly
// that many bytes must arrive.
Result ReceiveFile(Call& call);

}  // namespace splox::jail
