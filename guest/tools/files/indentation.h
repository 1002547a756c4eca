#pragma once

#include <optional>
#include <span>
#include <string>

#include "guest/tools/files/loose_match.h"

namespace splox::jail {

// Translates indentation as a model wrote it into the file's own. It learns that from the lines
// that the model quoted, and the lines of the file that they stand for.
class Indentation {
 public:
  // `written` are the model's new lines. `file` is all of it, for lines that show no indentation.
  Indentation(std::span<const SplitLine> quoted, std::span<const SplitLine> actual,
              std::span<const SplitLine> written, std::string_view file);

  // Whether the file's lines are indented otherwise than the quoted ones, all by one rule.
  bool differs_by_rule() const { return differs_ && rule_; }

  // None if the quoted lines do not settle it.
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

  std::vector<std::pair<std::string_view, std::string_view>> known_;  // The model's and the file's.
  bool differs_ = false;
  bool uses_tabs_ = false;
  std::optional<Rule> rule_;
  bool is_rule_sure_ = false;  // For a depth that no quoted line has.
};

}  // namespace splox::jail
