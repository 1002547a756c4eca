// Redacts text that arrives in pieces, even if a secret or a character is split between two pieces.
#pragma once

#include <string>
#include <string_view>

#include "supervisor/tenants/secrets.h"

namespace splox {

class StreamRedactor {
 public:
  // Returns the text that can be shown now, which may be none. The rest is held for a later call.
  std::string Take(const Secrets& secrets, std::string_view piece);

  // Says that text is missing before the next piece. Either side of the gap may have a part of a
  // secret, which could not be recognised, so both sides are dropped.
  void Skip(const Secrets& secrets);

  // Returns what is still held, at the end of the stream.
  std::string Finish(const Secrets& secrets) { return Release(secrets, held_.size()); }

  size_t held_bytes() const { return held_.size(); }

 private:
  std::string Release(const Secrets& secrets, size_t bytes);

  std::string held_;
  size_t to_drop_ = 0;
};

}  // namespace splox
