// Makes an RPC method cancellable, whichever version of Cap'n Proto is in use.
#pragma once

#include <capnp/common.h>

namespace splox::rpc {

// Lets the caller's cancellation drop the method's promise. Cap'n Proto 1.0 replaces this call by
// the $Cxx.allowCancellation annotation.
template <typename Context>
void AllowCancellation([[maybe_unused]] Context& context) {
#if CAPNP_VERSION_MAJOR < 1
  context.allowCancellation();
#endif
}

}  // namespace splox::rpc
