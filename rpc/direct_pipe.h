// Both sides of ByteSink.openPipe.
#pragma once

#include <kj/io.h>

#include "rpc/node.capnp.h"

namespace splox::rpc {

// A shorter stream is not worth the round trip and the pipe's memory.
inline constexpr size_t kBytesBeforePipe = 256 << 10;
inline constexpr size_t kWidePipeBytes = 1 << 20;

// If the system's limits allow it.
void WidenPipe(int pipe);

Descriptor::Client OfferDescriptor(kj::AutoCloseFd fd);
Descriptor::Client OfferPipe(kj::AutoCloseFd write_end);

// The write end of a pipe, or no descriptor if the sink or the connection cannot give one.
kj::Promise<kj::AutoCloseFd> AskForPipe(ByteSink::Client& sink);

}  // namespace splox::rpc
