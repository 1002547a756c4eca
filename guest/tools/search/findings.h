// Collects a search's results, up to a limit.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace splox::jail {

// Keeps the results that sort first by path and line, in whatever order ripgrep's threads find
// them.
class Findings {
 public:
  using Place = std::pair<std::string, uint64_t>;

  struct Line {
    std::string text;
    bool is_match;  // False for a line of context.
  };

  explicit Findings(uint64_t limit);

  void Add(Place place, Line line);

  const std::map<Place, Line>& kept() const { return kept_; }
  bool truncated() const { return truncated_; }

  // Says how to get the remaining results, if there are any, followed by `note`.
  std::string Message(const std::string& note) const;

 private:
  uint64_t limit_;
  size_t most_bytes_;
  std::map<Place, Line> kept_;
  std::optional<Place> first_dropped_;
  uint64_t matches_ = 0;
  size_t bytes_ = 0;
  bool truncated_ = false;
};

}  // namespace splox::jail
