#include "importer/builder.h"

#include <utility>

namespace splox::importer {
namespace {

constexpr size_t kMostValues = 100'000;
constexpr size_t kMostExpandedBytes = 64 << 20;
constexpr size_t kMostDepth = 64;

}  // namespace

bool Builder::WantsKey() const {
  return !open_.empty() && open_.back()->kind == Kind::kTable && key_line_ == 0;
}

void Builder::Key(std::string key, int line) {
  const Element& table = *open_.back();
  if (const auto twin = table.index.find(key); twin != table.index.end()) {
    throw BadInput({file_, line, KeyBelow(table.place.key, key)},
                   "this key is a duplicate of that on line " +
                       std::to_string(table.children[twin->second]->place.line) + ". Keep one.");
  }
  key_ = std::move(key);
  key_line_ = line;
}

std::shared_ptr<Element> Builder::Add(Kind kind, std::string text, int line) {
  if (WantsKey()) Fail(line, "a key must be text. If this is a {{placeholder}}, put it in quotes.");
  auto node = std::make_shared<Element>(
      Element{.kind = kind, .place = {file_, line, ""}, .text = std::move(text)});
  if (open_.empty()) {
    root_ = node;
  } else if (Element& parent = *open_.back(); parent.kind == Kind::kTable) {
    node->place = {file_, std::exchange(key_line_, 0), KeyBelow(parent.place.key, key_)};
    node->name = key_;
    parent.index.emplace(key_, parent.children.size());
    parent.children.push_back(node);
  } else {
    node->place.key = parent.place.key + "[" + std::to_string(parent.children.size()) + "]";
    parent.children.push_back(node);
  }
  bytes_ += node->text.size() + node->place.key.size();
  if (++values_ > kMostValues || bytes_ > kMostExpandedBytes) {
    Fail(line, "the document has more than 100,000 values or 64 MiB, with its aliases expanded.");
  }

  if (kind == Kind::kList || kind == Kind::kTable) open_.push_back(node);
  if (open_.size() > kMostDepth) Fail(line, "the document is nested more than 64 deep.");
  return node;
}

std::shared_ptr<Element> Builder::Close() {
  std::shared_ptr<Element> node = std::move(open_.back());
  open_.pop_back();
  return node;
}

void Builder::Repeat(const Element& node, int line) {
  alias_line_ = line;
  Copy(node, line);
  alias_line_ = 0;
}

void Builder::Copy(const Element& node, int line) {
  Add(node.kind, node.text, line);
  for (const auto& child : node.children) {
    if (node.kind == Kind::kTable) Key(child->name, child->place.line);
    Copy(*child, child->place.line);
  }
  if (node.kind == Kind::kList || node.kind == Kind::kTable) Close();
}

Value Builder::Finish() const {
  if (root_ && root_->kind == Kind::kTable) return Value(root_);
  if (root_ && root_->kind != Kind::kNothing) {
    Fail(root_->place.line, "the document must be a table of keys.");
  }
  return Value(std::make_shared<Element>(Element{.kind = Kind::kTable, .place = {file_, 1, ""}}));
}

void Builder::Fail(int line, const std::string& what) const {
  throw BadInput({file_, alias_line_ > 0 ? alias_line_ : line, ""}, what);
}

}  // namespace splox::importer
