// Both sides of ByteSink.openPipe, which moves a long stream between local processes from RPC calls
// to a pipe.
#pragma once

#include <kj/io.h>

#include "rpc/node.capnp.h"

namespace splox::rpc {

// A shorter stream is not worth the round trip and the pipe's memory.
inline constexpr size_t kBytesBeforePipe = 256 << 10;
inline constexpr size_t kWidePipeBytes = 1 << 20;

// Enlarges the pipe's buffer to kWidePipeBytes, if the system's limits allow that.
void WidenPipe(int pipe);

Descriptor::Client OfferDescriptor(kj::AutoCloseFd fd);
Descriptor::Client OfferPipe(kj::AutoCloseFd write_end);

// The write end of a pipe, or no descriptor if the sink or the connection cannot give one.
kj::Promise<kj::AutoCloseFd> AskForPipe(ByteSink::Client& sink);

}  // namespace splox::rpc
