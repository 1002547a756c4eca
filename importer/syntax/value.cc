#include "importer/syntax/value.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/ascii.h"
#include "base/wording.h"
#include "importer/words.h"

namespace splox::importer {
namespace {

constexpr size_t kMostItems = 2000;

std::string KindName(Kind kind) {
  constexpr const char* kNames[] = {"nothing", "true or false", "a number",
                                    "text",    "a list",        "a table of keys"};
  return kNames[static_cast<size_t>(kind)];
}

// Returns the tables in the files from which `node` was merged, or else `node` itself.
std::vector<std::shared_ptr<Element>> Originals(const std::shared_ptr<Element>& node) {
  return node->origins.empty() ? std::vector{node} : node->origins;
}

bool HoldsNothing(const Element& node) {
  return node.text.empty() &&
         std::ranges::all_of(node.children, [](const auto& child) { return HoldsNothing(*child); });
}

void UseAll(Element& node) {
  node.used = true;
  for (const auto& child : node.children) UseAll(*child);
}

void CollectUnused(const Element& node, const std::string& format, const std::string& inherited,
                   std::vector<Finding>& found) {
  const std::vector<std::string> known(node.asked.begin(), node.asked.end());
  for (const auto& child : node.children) {
    const std::string& excuse = child->if_unread.empty() ? inherited : child->if_unread;
    for (const std::string& reason : child->left_out) found.push_back({child->place, reason});
    if (!child->left_out.empty()) continue;
    if (child->used) {
      CollectUnused(*child, format, excuse, found);
    } else if (!excuse.empty() && (node.kind == Kind::kList || node.asked.contains(child->name) ||
                                   node.asked.empty() || !child->if_unread.empty())) {
      found.push_back({child->place, excuse});
    } else if (node.kind == Kind::kList || node.asked.contains(child->name)) {
      found.push_back({child->place, "It has no effect beside the other settings."});
    } else {
      found.push_back({child->place, "The importer knows no such key of " + format + "." +
                                         Suggestion(child->name, known)});
    }
  }
}

}  // namespace

std::string Place::Prefix() const {
  if (file.empty()) return "";
  return file + (line > 0 ? ":" + std::to_string(line) : "") + ": " +
         (key.empty() ? "" : key + ": ");
}

std::string KeyBelow(const std::string& path, const std::string& key) {
  const bool plain = !key.empty() && key.find_first_of(". \t\n\"[") == std::string::npos;
  return (path.empty() ? "" : path + ".") + (plain ? key : Literal(key));
}

bool Value::IsEmpty() const { return HoldsNothing(*node_); }

void Value::Use(Kind kind) const {
  if (*this && !Is(kind))
    Fail("it must be " + KindName(kind) + ", not " + KindName(node_->kind) + ".");
  for (const auto& node : Originals(node_)) node->used = true;
}

Value Value::operator[](const std::string& key) const {
  Use(Kind::kTable);
  for (const auto& node : Originals(node_)) node->asked.insert(key);
  const auto found = node_->index.find(key);
  if (found == node_->index.end()) {
    Value absent;
    absent.node_->place = {place().file, place().line, KeyBelow(place().key, key)};
    return absent;
  }
  Value member(node_->children[found->second]);
  if (!member) member.node_->used = true;
  return member;
}

std::vector<Value> Value::Members() const {
  Use(Kind::kTable);
  for (const auto& child : node_->children) child->used |= child->kind == Kind::kNothing;
  return {node_->children.begin(), node_->children.end()};
}

std::vector<Value> Value::Items() const {
  Use(Kind::kList);
  if (node_->children.size() > kMostItems) Fail("it has more than 2,000 items.");
  std::vector<Value> items(node_->children.begin(), node_->children.end());
  for (const Value& item : items) {
    if (!item) item.Fail("this item is empty.");
  }
  return items;
}

std::string Value::Text(const std::string& fallback) const {
  Use(Kind::kText);
  return node_->text.empty() ? fallback : node_->text;
}

std::string Value::Spelling() const {
  Use(Is(Kind::kNumber) || Is(Kind::kFlag) ? node_->kind : Kind::kText);
  return node_->text;
}

std::string Value::Choice(const std::vector<std::string>& choices) const {
  std::string text = Text();
  if (!text.empty() && !Has(choices, text)) Fail("it must be one of " + Join(choices, ", ") + ".");
  return text;
}

bool Value::Flag(bool fallback) const {
  Use(Kind::kFlag);
  return *this ? Has({"true", "yes", "on"}, Lowercase(node_->text)) : fallback;
}

// Quoted numbers count too: Ninetrix's own manual writes cpu: "1.0".
double Value::Number(double least, double most) const {
  Use(Is(Kind::kText) ? Kind::kText : Kind::kNumber);
  std::string digits = node_->text.substr(node_->text.starts_with('+') ? 1 : 0);
  std::erase(digits, '_');
  double number = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end || !(number >= least && number <= most)) {
    Fail("it must be a number from " + Decimal(least) + " to " + Decimal(most) + ".");
  }
  return number;
}

int Value::Count(int fallback, int least) const {
  if (!*this) return fallback;
  const double number = Number(least, INT32_MAX);
  if (number != std::floor(number)) Fail("it must be a whole number.");
  return static_cast<int>(number);
}

void Value::LeaveOut(const std::string& reason) const {
  for (const auto& node : Originals(node_)) {
    if (HoldsNothing(*node)) {
      UseAll(*node);
    } else {
      node->left_out.insert(reason);
    }
  }
}

void Value::IfUnread(const std::string& reason) const {
  for (const auto& node : Originals(node_)) node->if_unread = reason;
}

void Value::Fail(const std::string& what) const { throw BadInput(place(), what); }

std::vector<Finding> Value::Unused(const std::string& format) const {
  std::vector<Finding> found;
  CollectUnused(*node_, format, node_->if_unread, found);
  return found;
}

Value Merge(const Value& base, const Value& over) {
  if (!over) return base;
  if (!base.Is(Kind::kTable) || !over.Is(Kind::kTable)) {
    base.IfUnread("It is overridden wherever it would apply.");
    return over;
  }
  auto merged = std::make_shared<Element>(Element{.kind = Kind::kTable,
                                                  .place = over.place(),
                                                  .name = over.name(),
                                                  .children = base.node_->children,
                                                  .index = base.node_->index,
                                                  .origins = Originals(base.node_)});
  for (const auto& origin : Originals(over.node_)) merged->origins.push_back(origin);
  for (const auto& child : over.node_->children) {
    const auto [entry, is_new] = merged->index.emplace(child->name, merged->children.size());
    if (is_new) {
      merged->children.push_back(child);
    } else {
      child->used |= child->kind == Kind::kNothing;
      auto& slot = merged->children[entry->second];
      slot = Merge(Value(slot), Value(child)).node_;
    }
  }
  return Value(merged);
}

}  // namespace splox::importer
