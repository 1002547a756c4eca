#include "supervisor/tenants/stream_redactor.h"

#include <algorithm>

#include "base/text.h"

namespace splox {

std::string StreamRedactor::Take(const Secrets& secrets, std::string_view piece) {
  held_.append(piece);
  const std::string_view whole = WithoutCutEnd(held_);
  size_t end = secrets.SafeEnd(whole);
  if (end < whole.size()) end = CharacterStart(whole, end);
  return Release(secrets, end);
}

void StreamRedactor::Skip(const Secrets& secrets) {
  held_.clear();
  // At least one byte is dropped, so that Release also drops the rest of a character that was cut.
  to_drop_ = std::max<size_t>(secrets.longest(), 1);
}

std::string StreamRedactor::Release(const Secrets& secrets, size_t bytes) {
  std::string text = secrets.Redact(held_.substr(0, bytes));
  held_.erase(0, bytes);
  if (to_drop_ == 0) return text;
  const size_t dropped = std::min(to_drop_, text.size());
  to_drop_ -= dropped;
  return std::string(WithoutCutStart(std::string_view(text).substr(dropped)));
}

}  // namespace splox
