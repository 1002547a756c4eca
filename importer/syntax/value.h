// One data model for YAML, TOML and JSON. Each value knows its place in its file and whether it was
// read. So a setting that a framework's reader skips is reported without the reader's help.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

namespace splox::importer {

struct Place {
  std::string file;
  int line = 0;     // From 1. Zero for a whole file.
  std::string key;  // Such as agents.lead.tools[0].

  // "FILE:LINE: KEY: ", without the parts that it lacks.
  std::string Prefix() const;
  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
};

struct Finding {
  Place place;
  std::string text;

  auto operator<=>(const Finding&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct BadInput : std::runtime_error {
  BadInput(const Place& place, const std::string& what) : runtime_error(place.Prefix() + what) {}
};

enum class Kind : uint8_t { kNothing, kFlag, kNumber, kText, kList, kTable };

struct Element {
  Kind kind = Kind::kNothing;
  Place place;
  std::string name;  // Its key in the table above.
  std::string text;
  std::vector<std::shared_ptr<Element>> children;
  std::map<std::string, size_t> index;            // Of a table's children.
  std::vector<std::shared_ptr<Element>> origins;  // The tables that this one was merged from.

  bool used = false;
  std::set<std::string> asked;  // The keys that a reader looked for.
  std::set<std::string> left_out;
  std::string if_unread;
};

// A getter marks its value as used, and throws BadInput for one of another kind. Null counts as
// absent. No message shows a value, since any might be a credential.
class Value {
 public:
  Value() : node_(std::make_shared<Element>()) {}
  explicit Value(std::shared_ptr<Element> node) : node_(std::move(node)) {}

  explicit operator bool() const { return !Is(Kind::kNothing); }
  bool Is(Kind kind) const { return node_->kind == kind; }
  bool IsEmpty() const;  // Absent, or without any text, number or flag in it.
  const Place& place() const { return node_->place; }
  const std::string& name() const { return node_->name; }

  Value operator[](const std::string& key) const;
  std::vector<Value> Members() const;
  std::vector<Value> Items() const;

  std::string Text(const std::string& fallback = "") const;
  std::string Spelling() const;  // Of text, a number or a flag.
  std::string Choice(const std::vector<std::string>& choices) const;  // Empty if absent.
  bool Flag(bool fallback) const;
  double Number(double least, double most) const;
  int Count(int fallback, int least = 1) const;

  // Reports this value and its contents as left out, unless it is empty.
  void LeaveOut(const std::string& reason) const;
  // Sets the reason to report if no reader uses this value.
  void IfUnread(const std::string& reason) const;
  [[noreturn]] void Fail(const std::string& what) const;

  // What was left out of this document, or never read.
  std::vector<Finding> Unused(const std::string& format) const;

  // Tables are merged. Any other value in `over` replaces the one in `base`.
  friend Value Merge(const Value& base, const Value& over);

 private:
  void Use(Kind kind) const;

  std::shared_ptr<Element> node_;
};

std::string KeyBelow(const std::string& path, const std::string& key);

}  // namespace splox::importer
