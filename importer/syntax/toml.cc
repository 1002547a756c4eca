#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "importer/builder.h"
#include "importer/syntax/parsers.h"
#include "importer/words.h"

namespace splox::importer {
namespace {

void AddToml(const toml::node& node, Builder& builder) {
  const int line = static_cast<int>(node.source().begin.line);
  if (const toml::table* table = node.as_table()) {
    // toml++ keeps keys in alphabetical order.
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [key, value] : *table) members.emplace_back(&key, &value);
    std::sort(members.begin(), members.end(), [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    builder.Add(Kind::kTable, "", std::max(line, 1));
    for (const auto& [key, value] : members) {
      builder.Key(std::string(key->str()), std::max<int>(key->source().begin.line, 1));
      AddToml(*value, builder);
    }
    builder.Close();
  } else if (const toml::array* array = node.as_array()) {
    builder.Add(Kind::kList, "", line);
    for (const toml::node& item : *array) AddToml(item, builder);
    builder.Close();
  } else if (node.is_string()) {
    builder.Add(Kind::kText, node.as_string()->get(), line);
  } else if (node.is_boolean()) {
    builder.Add(Kind::kFlag, node.as_boolean()->get() ? "true" : "false", line);
  } else if (node.is_integer()) {
    builder.Add(Kind::kNumber, std::to_string(node.as_integer()->get()), line);
  } else if (node.is_floating_point()) {
    builder.Add(Kind::kNumber, Decimal(node.as_floating_point()->get()), line);
  } else {
    std::ostringstream moment;
    node.visit([&](const auto& value) { moment << value; });
    builder.Add(Kind::kText, moment.str(), line);
  }
}

// toml++ quotes what it could not read, which may be a credential. The name of a repeated key is
// safe to show.
std::string WithoutExcerpts(std::string_view description) {
  if (description.find("redefine") != std::string_view::npos) return std::string(description);
  std::string text;
  for (size_t open = 0; (open = description.find('\'')) != std::string_view::npos;) {
    const size_t close = std::min(description.find('\'', open + 1), description.size() - 1);
    text += description.substr(0, open);
    text += close - open > 4 ? "'...'" : description.substr(open, close - open + 1);
    description.remove_prefix(close + 1);
  }
  return text += description;
}

}  // namespace

Value ValueFromToml(const std::string& text, const std::string& file) {
  Builder builder(file);
  // toml++ recurses once for each part of a dotted key, without a limit.
  constexpr int kMostDots = 20'000;
  int line = 1, dots = 0;
  for (const char c : text) {
    if (c == '\n') ++line;
    if (c == '.' && ++dots > kMostDots) builder.Fail(line, "the file has more than 20,000 dots.");
  }
  try {
    AddToml(toml::parse(text), builder);
  } catch (const toml::parse_error& error) {
    builder.Fail(static_cast<int>(error.source().begin.line),
                 "this is not valid TOML: " + WithoutExcerpts(error.description()) + ".");
  }
  return builder.Finish();
}

}  // namespace splox::importer
