#include "guest/tools/files/loose_edit.h"

#include <algorithm>

#include "guest/tools/files/indentation.h"
#include "guest/tools/files/lines.h"

namespace splox::jail {
namespace {

using Lines = std::span<const SplitLine>;

constexpr size_t kMostLooseLines = 2000;

constexpr Leniency kByIndentation{"normalized_indentation", "their indentation"};
constexpr Leniency kByTrimming{"trimmed_lines", "white space at the start or end of lines"};
constexpr Leniency kByAnchors{"block_anchors", "small differences between the first and last line"};

// Drops the blank lines at either end of the old text if the new text has them too. The outermost
// one is always dropped, since it is only a line end. Any others stay, because the edit means to
// delete them.
void DropBlankEnds(Lines& quoted, Lines& written) {
  for (bool outermost = true; !quoted.empty() && quoted.back().body.empty(); outermost = false) {
    const bool repeated = !written.empty() && written.back().body.empty();
    if (!repeated && !outermost) break;
    quoted = quoted.first(quoted.size() - 1);
    written = written.first(written.size() - repeated);
  }
  for (bool outermost = true; !quoted.empty() && quoted.front().body.empty(); outermost = false) {
    const bool repeated = !written.empty() && written.front().body.empty();
    if (!repeated && !outermost) break;
    quoted = quoted.subspan(1);
    written = written.subspan(repeated);
  }
}

// The quoted line that a new line keeps or replaces. For an added line, it is the neighbouring
// quoted line.
struct Origin {
  enum { kKept, kChanged, kAdded } kind;
  size_t line;
};

// Matches the new lines to the quoted ones by a longest common subsequence.
std::vector<Origin> TraceOrigins(Lines quoted, Lines written) {
  std::vector common(quoted.size() + 1, std::vector<uint16_t>(written.size() + 1));
  for (size_t i = quoted.size(); i-- > 0;) {
    for (size_t j = written.size(); j-- > 0;) {
      common[i][j] = quoted[i].whole == written[j].whole
                         ? common[i + 1][j + 1] + 1
                         : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  std::vector<Origin> origins;
  for (size_t i = 0, j = 0; j < written.size();) {
    const bool has_line = i < quoted.size();
    if (has_line && quoted[i].whole == written[j].whole) {
      origins.push_back({Origin::kKept, i++});
    } else if (has_line && common[i + 1][j + 1] == common[i][j]) {
      origins.push_back({Origin::kChanged, i++});
    } else if (has_line && common[i + 1][j] == common[i][j]) {
      ++i;  // It is deleted.
      continue;
    } else {
      origins.push_back({Origin::kAdded, i == 0 ? 0 : i - 1});
    }
    ++j;
  }
  return origins;
}

std::string WithoutStyle(std::string_view line) {
  std::string rest(line);
  std::erase_if(rest,
                [](char c) { return std::string_view(" \t'\"`,;").find(c) != std::string::npos; });
  return rest;
}

// Whether the edit would change or delete a line whose text differs from what the model quoted.
bool LosesUnseenText(Lines actual, Lines quoted, Lines written,
                     const std::vector<Origin>& origins) {
  std::vector<bool> is_kept(quoted.size());
  for (size_t j = 0; j < origins.size(); ++j) {
    const auto [kind, i] = origins[j];
    if (kind == Origin::kKept || written[j].body == actual[i].body) is_kept[i] = true;
  }
  for (size_t i = 0; i < quoted.size(); ++i) {
    if (!is_kept[i] && WithoutStyle(actual[i].body) != WithoutStyle(quoted[i].body)) return true;
  }
  return false;
}

// Returns the text that replaces `actual`. `usual_end` is the line end for a line that had none and
// is no longer the last.
std::optional<std::string> Rewrite(Lines actual, Lines quoted, Lines written,
                                   const Indentation& indentation, std::string_view usual_end) {
  const std::vector<Origin> origins = TraceOrigins(quoted, written);
  if (LosesUnseenText(actual, quoted, written, origins)) return std::nullopt;
  std::string lines;
  for (size_t j = 0; j < written.size(); ++j) {
    const auto [kind, i] = origins[j];
    const SplitLine& line = written[j];
    if (kind == Origin::kKept) {
      lines += actual[i].whole;
    } else if (!line.body.empty()) {
      const bool same_depth =
          kind == Origin::kChanged && !quoted[i].body.empty() && quoted[i].indent == line.indent;
      const auto indent =
          same_depth ? std::string(actual[i].indent) : indentation.Translate(line.indent);
      if (!indent) return std::nullopt;
      lines.append(*indent).append(line.whole.substr(line.indent.size()));
    }
    if (j + 1 == written.size() && actual.back().end.empty()) break;
    lines += actual[i].end.empty() ? usual_end : actual[i].end;
  }
  return lines;
}

// The change leaves out what is the same at either end, so that a diff shows that as context.
Edited Splice(std::string_view text, Span place, std::string_view lines) {
  const std::string_view before = text.substr(place.begin, place.end - place.begin);
  const size_t start = std::ranges::mismatch(before, lines).in1 - before.begin();
  const size_t end =
      std::mismatch(before.rbegin(), before.rend() - start, lines.rbegin(), lines.rend() - start)
          .first -
      before.rbegin();
  Edited edited;
  edited.text.append(text.substr(0, place.begin)).append(lines).append(text.substr(place.end));
  edited.changes.push_back({{place.begin + start, place.end - end},
                            {place.begin + start, place.begin + lines.size() - end}});
  return edited;
}

}  // namespace

LooseEdit EditLoosely(std::string_view text, std::string_view old, std::string_view replacement) {
  if (std::max(CountNewlines(old), CountNewlines(replacement)) > kMostLooseLines) return {};
  const std::vector<SplitLine> old_lines = SplitLines(old), new_lines = SplitLines(replacement);
  Lines quoted = old_lines, written = new_lines;
  DropBlankEnds(quoted, written);
  if (std::ranges::all_of(quoted, [](const SplitLine& line) { return line.body.empty(); }))
    return {};

  LooseMatches found = FindLoosely(text, quoted);
  LooseEdit edit{std::move(found.places), found.by_anchors ? &kByAnchors : &kByTrimming};
  if (edit.places.size() != 1) return edit;

  const Span place = edit.places[0];
  const std::vector<SplitLine> file_lines =
      SplitLines(text.substr(place.begin, place.end - place.begin));
  const Lines actual = Lines(file_lines).first(quoted.size());
  const Indentation indentation(quoted, actual, written, text);
  if (!found.by_anchors && indentation.differs_by_rule()) edit.leniency = &kByIndentation;
  const bool is_crlf = text.substr(0, LineStart(text, place.end)).ends_with("\r\n");
  const auto lines = Rewrite(actual, quoted, written, indentation, is_crlf ? "\r\n" : "\n");
  if (lines) edit.edited = Splice(text, place, *lines);
  return edit;
}

}  // namespace splox::jail
