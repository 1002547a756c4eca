// Finding lines in text, and showing long ones.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace splox::jail {

size_t CountNewlines(std::string_view text);

// Where the line that holds `at` starts, and where the next one does.
size_t LineStart(std::string_view text, size_t at);
size_t NextLine(std::string_view text, size_t at);

// The part of a line around byte `focus`, with a mark where it is cut. The line may come in pieces.
class Preview {
 public:
  explicit Preview(size_t focus = 0);

  void Append(std::string_view piece);
  std::string Finish() const;

 private:
  size_t from_;
  size_t size_ = 0;
  std::string head_;  // Enough for a line that needs no cut.
  std::string kept_;  // From `from_` on.
};

std::string PreviewOf(std::string_view line, size_t focus);

}  // namespace splox::jail
