#include "guest/tools/files/indentation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace splox::jail {
namespace {

constexpr size_t kUsualTabWidth = 4;
constexpr size_t kWidestTab = 8;
constexpr size_t kSampledBytes = 64 << 10;

double Width(std::string_view indent, size_t tab_width) {
  return indent.size() + std::ranges::count(indent, '\t') * (tab_width - 1);
}

// Guesses how many spaces a tab stands for: the smallest step between two depths that are indented
// with spaces.
size_t LikelyTabWidth(std::initializer_list<std::span<const SplitLine>> passages) {
  std::set<size_t> depths;
  for (const auto passage : passages) {
    for (const SplitLine& line : passage) {
      if (!line.body.empty() && line.indent.find('\t') == std::string_view::npos)
        depths.insert(line.indent.size());
    }
  }
  for (size_t step = 2; step <= kWidestTab; ++step) {
    if (std::ranges::any_of(depths, [&](size_t depth) { return depths.contains(depth + step); }))
      return step;
  }
  return kUsualTabWidth;
}

// By how many spaces the file most often goes one level deeper. None if it never does.
std::optional<size_t> UsualStep(std::string_view file) {
  std::map<size_t, size_t> counts;
  std::optional<size_t> above;
  for (const SplitLine& line : SplitLines(file.substr(0, kSampledBytes))) {
    if (line.body.empty()) continue;
    if (above && line.indent.size() > *above + 1) ++counts[line.indent.size() - *above];
    above = line.indent.size();
  }
  if (counts.empty()) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

bool HasTabs(std::span<const SplitLine> lines) {
  return std::ranges::any_of(lines, [](const SplitLine& l) { return l.indent.starts_with('\t'); });
}

}  // namespace

Indentation::Indentation(std::span<const SplitLine> quoted, std::span<const SplitLine> actual,
                         std::span<const SplitLine> written, std::string_view file) {
  bool shows_indentation = false;
  for (size_t i = 0; i < quoted.size(); ++i) {
    if (quoted[i].body.empty()) continue;
    known_.emplace_back(quoted[i].indent, actual[i].indent);
    differs_ = differs_ || quoted[i].indent != actual[i].indent;
    shows_indentation = shows_indentation || !actual[i].indent.empty();
    uses_tabs_ = uses_tabs_ || actual[i].indent.starts_with('\t');
  }
  if (!shows_indentation) uses_tabs_ = file.find("\n\t") < file.find("\n  ");
  if (StartsWithinALine()) {
    known_.front().first = known_.front().second;
    return;
  }
  const size_t models_step = LikelyTabWidth({quoted, written});
  const size_t step = uses_tabs_ ? models_step : UsualStep(file).value_or(models_step);
  rule_ = FindRule(step);
  const bool shows_a_step =
      std::ranges::any_of(known_, [&](const auto& pair) { return pair != known_.front(); });
  // Lines of a single depth cannot show whether the file is shifted or uses another step size.
  is_rule_sure_ = shows_a_step || step == models_step || HasTabs(quoted) || HasTabs(written);
}

// Whether only the first line lacks its indentation, as when a model copies from its first word.
bool Indentation::StartsWithinALine() const {
  const auto rest = std::span(known_).subspan(1);
  return differs_ && known_.front().first.empty() && !rest.empty() &&
         std::ranges::all_of(rest, [](const auto& pair) { return pair.first == pair.second; });
}

// Returns the first rule that fits every known line. A plain shift is tried first, since it is
// likelier than another step size.
std::optional<Indentation::Rule> Indentation::FindRule(size_t likely_tab_width) const {
  const size_t tab_widths[] = {likely_tab_width, kUsualTabWidth, 2, kWidestTab};
  for (const double scale : {1.0, 2.0, 0.5}) {
    for (const size_t tab : tab_widths) {
      const auto shift_of = [&](const auto& pair) {
        return Width(pair.second, tab) - scale * Width(pair.first, tab);
      };
      const double shift = shift_of(known_.front());
      if (std::ranges::all_of(known_, [&](const auto& pair) { return shift_of(pair) == shift; }))
        return Rule{scale, shift, tab};
    }
  }
  return std::nullopt;
}

std::optional<std::string> Indentation::Translate(std::string_view indent) const {
  if (!differs_) return std::string(indent);
  std::set<std::string_view> seen;
  for (const auto& [quoted, actual] : known_) {
    if (quoted == indent) seen.insert(actual);
  }
  if (seen.size() == 1) return std::string(*seen.begin());
  if (!rule_ || !is_rule_sure_) return std::nullopt;
  const double width = std::ceil(rule_->scale * Width(indent, rule_->tab_width) + rule_->shift);
  if (width < 0) return std::nullopt;
  const auto columns = static_cast<size_t>(width);
  const size_t tabs = uses_tabs_ ? columns / rule_->tab_width : 0;
  return std::string(tabs, '\t') + std::string(columns - tabs * rule_->tab_width, ' ');
}

}  // namespace splox::jail
