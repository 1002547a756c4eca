#include "base/random.h"

#include <kj/encoding.h>
#include <sys/random.h>

#include "base/errors.h"

namespace splox {

uint64_t RandomNumber() {
  uint64_t number = 0;
  Check(getrandom(&number, sizeof number, 0), "get random bytes");
  return number;
}

std::string RandomId(size_t bytes) {
  auto random = kj::heapArray<kj::byte>(bytes);
  Check(getrandom(random.begin(), bytes, 0), "get random bytes");
  return kj::encodeHex(random).cStr();
}

}  // namespace splox
