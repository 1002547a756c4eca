#include "loop/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace splox::loop {
namespace {

// These options bring PCRE2 closest to JavaScript's dialect. The callouts allow a search to be
// stopped at its deadline.
constexpr uint32_t kPatternOptions = PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS |
                                     PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT;
constexpr uint32_t kMostSearchKibibytes = 64 << 10;

template <typename T>
using OwnedByPcre = std::unique_ptr<T, void (*)(T*)>;

int EndIfLate(pcre2_callout_block*, void* deadline) {
  using Clock = std::chrono::steady_clock;
  return Clock::now() > *static_cast<Clock::time_point*>(deadline) ? PCRE2_ERROR_MATCHLIMIT : 0;
}

[[noreturn]] void FailForPattern(std::string_view pattern, int error) {
  PCRE2_UCHAR reason[256] = {};
  pcre2_get_error_message(error, reason, sizeof reason);
  throw std::runtime_error("the answer cannot be checked against the schema's pattern " +
                           std::string(pattern) + ": " + reinterpret_cast<const char*>(reason) +
                           ".");
}

}  // namespace

bool MatchesPattern(std::string_view pattern, std::string_view text,
                    std::chrono::steady_clock::time_point deadline) {
  return FindPattern(pattern, text, deadline).has_value();
}

std::optional<std::string_view> FindPattern(std::string_view pattern, std::string_view text,
                                            std::chrono::steady_clock::time_point deadline) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  const OwnedByPcre<pcre2_code> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(), kPatternOptions,
                    &error, &offset, nullptr),
      pcre2_code_free);
  if (!code) FailForPattern(pattern, error);
  const OwnedByPcre<pcre2_match_data> match(pcre2_match_data_create(2, nullptr),
                                            pcre2_match_data_free);
  const OwnedByPcre<pcre2_match_context> limits(pcre2_match_context_create(nullptr),
                                                pcre2_match_context_free);
  if (!match || !limits) throw std::bad_alloc();
  pcre2_set_callout(limits.get(), EndIfLate, &deadline);
  pcre2_set_heap_limit(limits.get(), kMostSearchKibibytes);
  const int found = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                0, 0, match.get(), limits.get());
  if (found < 0 && found != PCRE2_ERROR_NOMATCH) FailForPattern(pattern, found);
  if (found < 0) return std::nullopt;
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  if (found == 1 || bounds[2] == PCRE2_UNSET) return "";
  return text.substr(bounds[2], bounds[3] - bounds[2]);
}

}  // namespace splox::loop
