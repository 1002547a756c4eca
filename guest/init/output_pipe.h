// Reads or discards what commands write to their output pipes.
#pragma once

#include <span>

#include "base/descriptors.h"
#include "guest/init/capture.h"
#include "guest/sessions/backlog.h"

namespace splox::jail {

// Makes a pipe whose read end never blocks.
Pipe MakeOutputPipe();

// Reads once from a pipe that is ready. Returns the byte count, which is zero at the end of the
// stream.
size_t ReadInto(Capture& capture, int pipe, Backlog* also = nullptr);

// Reads what the pipe holds now, and not what a background process goes on writing.
void ReadRestInto(Capture& capture, int pipe);

// Reads once from a pipe that is ready, and discards the bytes. Returns false at the end of the
// stream.
bool Discard(int pipe);

bool HasWriters(int pipe);

// Throws away what background processes print, so that they neither block nor get SIGPIPE. Returns
// when the last has closed the pipes.
void DiscardUntilClosed(std::span<Fd> pipes, int children);

}  // namespace splox::jail
