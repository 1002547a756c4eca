// Adjusts the indentation of a model's edit to the file that it edits.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "guest/tools/files/loose_match.h"

namespace splox::jail {

// Translates indentation as a model wrote it into the file's own. It learns the mapping by
// comparing the lines that the model quoted with the lines of the file that they matched.
class Indentation {
 public:
  // `written` are the model's new lines. `file` is the whole file, which is used when the matched
  // lines show no indentation.
  Indentation(std::span<const SplitLine> quoted, std::span<const SplitLine> actual,
              std::span<const SplitLine> written, std::string_view file);

  // Whether the file's lines are indented differently from the quoted ones, all by the same rule.
  bool differs_by_rule() const { return differs_ && rule_; }

  // Empty if the quoted lines do not determine the answer.
  std::optional<std::string> Translate(std::string_view indent) const;

 private:
  // The file's width is the model's times `scale`, plus `shift`.
  struct Rule {
    double scale;
    double shift;
    size_t tab_width;
  };

  bool StartsWithinALine() const;
  std::optional<Rule> FindRule(size_t likely_tab_width) const;

  // Pairs of the model's indentation and the file's.
  std::vector<std::pair<std::string_view, std::string_view>> known_;
  bool differs_ = false;
  bool uses_tabs_ = false;
  std::optional<Rule> rule_;
  // Whether the rule can be trusted for a depth that no quoted line has.
  bool is_rule_sure_ = false;
};

}  // namespace splox::jail
