#pragma once

#include <span>

#include "base/descriptors.h"
#include "guest/init/capture.h"
#include "guest/sessions/backlog.h"

namespace splox::jail {

// Its read end never blocks.
Pipe MakeOutputPipe();

// One read of a pipe that is ready. Returns the count, which is zero at its end.
size_t ReadInto(Capture& capture, int pipe, Backlog* also = nullptr);

// Reads what the pipe holds now, and not what a background process goes on writing.
void ReadRestInto(Capture& capture, int pipe);

// One read of a pipe that is ready, thrown away. False at its end.
bool Discard(int pipe);

bool HasWriters(int pipe);

// Throws away what background processes print, so that they neither block nor get SIGPIPE. Returns
// when the last has closed the pipes.
void DiscardUntilClosed(std::span<Fd> pipes, int children);

}  // namespace splox::jail
