#include "guest/tools/files/replacement.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/errors.h"

namespace splox::jail {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool HasCr(std::string_view text) { return text.find('\r') != kNone; }

bool IsCrlfAt(std::string_view text, size_t at) { return text.substr(at, 2) == "\r\n"; }

// Unlike string_view's find, memmem takes linear time.
size_t Find(std::string_view text, std::string_view wanted, size_t from) {
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return found == nullptr ? kNone : static_cast<const char*>(found) - text.data();
}

// Advances by `count` bytes, counting a CRLF as one.
size_t Advance(std::string_view text, size_t at, size_t count) {
  for (; count > 0; --count) at += IsCrlfAt(text, at) ? 2 : 1;
  return at;
}

std::string WithLfEnds(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) {
    if (!IsCrlfAt(text, at)) plain += text[at];
  }
  return plain;
}

// Tells how the lines of a text end. The places that it is asked about must not decrease.
class LineEnds {
 public:
  explicit LineEnds(std::string_view text)
      : text_(text), next_(text.find('\n')), last_(text.rfind('\n')) {}

  // A last line that has no end is taken to be like the one before.
  bool IsCrlf(size_t place) {
    if (next_ < place) next_ = text_.find('\n', place);
    const size_t newline = std::min(next_, last_);
    return newline != kNone && newline > 0 && text_[newline - 1] == '\r';
  }

  // Each new line gets the line end of the line that it replaces. Further lines get that of the
  // last replaced line.
  void Append(std::string_view lines, Span replaced, std::string& out) {
    size_t place = replaced.begin;
    for (size_t i = 0; i < lines.size(); ++i) {
      if (lines[i] == '\n') {
        if (IsCrlf(place) && (i == 0 || lines[i - 1] != '\r')) out += '\r';
        if (next_ < replaced.end) place = next_ + 1;
      }
      out += lines[i];
    }
  }

 private:
  std::string_view text_;
  size_t next_;
  size_t last_;
};

}  // namespace

std::vector<Span> FindMatches(std::string_view text, std::string_view old, size_t most,
                              bool overlapping) {
  const bool loose = old.find('\n') != kNone && !HasCr(old) && HasCr(text);
  const std::string plain = loose ? WithLfEnds(text) : "";
  const std::string_view searched = loose ? plain : text;
  std::vector<Span> matches;
  size_t begin = 0, previous = 0;
  for (size_t at = 0; matches.size() <= most && (at = Find(searched, old, at)) != kNone;
       at += overlapping ? 1 : old.size()) {
    begin = loose ? Advance(text, begin, at - std::exchange(previous, at)) : at;
    matches.push_back({begin, loose ? Advance(text, begin, old.size()) : at + old.size()});
  }
  return matches;
}

Edited Replace(std::string_view text, const std::vector<Span>& matches, std::string_view old,
               std::string_view replacement) {
  // What `old` and `replacement` have in common at either end stays as it is in the file.
  const bool exact = HasCr(old);
  size_t same_start = 0, same_end = 0;
  if (exact || !HasCr(replacement)) {
    same_start = std::ranges::mismatch(old, replacement).in1 - old.begin();
    replacement.remove_prefix(same_start);
    for (; same_start + same_end < old.size() &&
           replacement.ends_with(old[old.size() - 1 - same_end]);
         ++same_end) {
      replacement.remove_suffix(1);
    }
  }

  Edited edited;
  edited.text.reserve(text.size() + replacement.size());
  LineEnds ends(text);
  size_t copied = 0;
  for (const Span match : matches) {
    Span before{match.begin + same_start, match.end - same_end};
    if (match.end - match.begin != old.size()) {
      before.begin = Advance(text, match.begin, same_start);
      before.end = Advance(text, before.begin, old.size() - same_start - same_end);
    }
    edited.text.append(text.substr(copied, before.begin - copied));
    const size_t begin = edited.text.size();
    if (exact) {
      edited.text.append(replacement);
    } else {
      ends.Append(replacement, before, edited.text);
    }
    edited.changes.push_back({before, {begin, edited.text.size()}});
    copied = before.end;
    if (edited.text.size() > 2 * kMostEditedBytes) {
      Fail("the edit would make the file larger than 128 MiB, so nothing was changed.");
    }
  }
  edited.text.append(text.substr(copied));
  return edited;
}

}  // namespace splox::jail
