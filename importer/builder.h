// Builds a Value from a parser's events. It refuses duplicate keys, and documents that exceed its
// limits.
#pragma once

#include "importer/syntax/value.h"

namespace splox::importer {

class Builder {
 public:
  explicit Builder(std::string file) : file_(std::move(file)) {}

  bool WantsKey() const;
  void Key(std::string key, int line);

  // A list or a table receives the values that follow, until Close(). A table's member gets the
  // line of its key.
  std::shared_ptr<Element> Add(Kind kind, std::string text, int line);
  std::shared_ptr<Element> Close();

  // Adds a copy, whose own members keep their lines.
  void Repeat(const Element& node, int line);

  // The document must be a table, or empty.
  Value Finish() const;

  [[noreturn]] void Fail(int line, const std::string& what) const;

 private:
  void Copy(const Element& node, int line);

  std::string file_;
  std::shared_ptr<Element> root_;
  std::vector<std::shared_ptr<Element>> open_;
  std::string key_;
  int key_line_ = 0;    // Zero while no key waits for its value.
  int alias_line_ = 0;  // While a copy is made.
  size_t values_ = 0;
  size_t bytes_ = 0;
};

}  // namespace splox::importer
