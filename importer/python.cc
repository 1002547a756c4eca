#include "importer/python.h"

#include "base/ascii.h"
#include "base/wording.h"

namespace splox::importer {
namespace {

constexpr size_t kColumns = 100;

Python After(const std::string& lead, Python expression) {
  expression.open.insert(0, lead);
  return expression;
}

std::string Flat(const Python& expression) {
  Words items;
  for (const Python& item : expression.items) items.push_back(Flat(item));
  return expression.open + Join(items, ", ") + expression.close;
}

std::string LaidOut(const Python& expression, const std::string& indent) {
  std::string flat = indent + Flat(expression);
  if (expression.items.empty() || flat.size() < kColumns) return flat;
  std::string text = indent + expression.open + "\n";
  for (const Python& item : expression.items) text += LaidOut(item, indent + "    ") + ",\n";
  return text + indent + expression.close;
}

}  // namespace

Python Code(std::string code) { return {.open = std::move(code)}; }
Python Str(std::string_view text) { return Code(Literal(text)); }
Python Num(double number) { return Code(Decimal(number)); }
Python List(std::vector<Python> items) { return {"[", std::move(items), "]"}; }

Python StrList(const Words& words) {
  Python list = List({});
  for (const std::string& word : words) list.items.push_back(Str(word));
  return list;
}

Python Dict(const Keywords& entries) {
  Python dict{"{", {}, "}"};
  for (const auto& [key, value] : entries) dict.items.push_back(After(Literal(key) + ": ", value));
  return dict;
}

Python Call(const std::string& function, std::vector<Python> arguments, const Keywords& keywords) {
  for (const auto& [name, value] : keywords) arguments.push_back(After(name + "=", value));
  return {function + "(", std::move(arguments), ")"};
}

void AddText(Keywords& keywords, const std::string& name, std::string_view text) {
  if (!IsBlank(text)) keywords.emplace_back(name, Str(text));
}

std::string Statement(const std::string& lead, const Python& expression) {
  return LaidOut(After(lead, expression), "") + "\n";
}

}  // namespace splox::importer
