#include "base/names.h"

#include <algorithm>

#include "base/errors.h"
#include "base/wording.h"

namespace splox {
namespace {

constexpr size_t kLongestName = 63;

}  // namespace

void CheckName(std::string_view noun, std::string_view name) {
  const auto fits = [](unsigned char c) { return isalnum(c) || c == '.' || c == '_' || c == '-'; };
  if (!name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, fits) &&
      isalnum(name[0])) {
    return;
  }
  Fail(Quoted(name) + " cannot name a " + std::string(noun) +
       ". Use 1 to 63 ASCII letters, digits, \".\", \"_\" and \"-\", starting with a letter or "
       "digit.");
}

}  // namespace splox
