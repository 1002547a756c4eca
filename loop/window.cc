#include "loop/window.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "loop/history.h"

namespace splox::loop {

std::vector<Message> Window::Load(std::vector<Message> stored) {
  std::map<std::string, uint64_t> counts;
  std::vector<Message> own;
  for (Message& message : stored) {
    message.tag = message.run + "." + std::to_string(counts[message.run]++);
    NoteLimit(message);
    if (message.run == run_) own.push_back(message);
  }
  tags_ = counts[run_];
  messages_ = ApplySteps(RepairHistory(std::move(stored)));
  return own;
}

std::string Window::Tag() { return run_ + "." + std::to_string(tags_++); }

void Window::Add(Message message) {
  if (message.tag.empty()) message.tag = Tag();
  messages_.push_back(std::move(message));
}

void Window::KeepImages(size_t most, std::string_view fate) {
  if (CountImages(messages_) <= most) return;
  EvictImages(messages_, most, fate);
  ++revision_;
}

asio::awaitable<void> Window::FitImages() {
  const bool has_changed = co_await loop::FitImages(messages_);
  if (has_changed) ++revision_;
}

LearnedLimit Window::LimitOf(const std::string& model) const {
  const auto found = limits_.find(model);
  return found == limits_.end() ? LearnedLimit() : found->second;
}

void Window::NoteLimit(const Message& step) {
  if (!step.adjustment) return;
  if (const auto& limit = step.adjustment->limit) limits_[limit->model] = *limit;
}

void Window::Apply(Message step) {
  NoteLimit(step);
  step.tag = Tag();
  ApplyStep(messages_, std::move(step));
  ++revision_;
}

std::optional<Message> Window::RewindTo(std::string_view tag) const {
  size_t end = Find(tag) + 1;
  // A call and its results stay together.
  while (end < messages_.size() && messages_[end].role == Message::Role::kTool) ++end;
  if (end == messages_.size()) return std::nullopt;
  return Message{.drops = messages_.size() - end};
}

Message Window::Expand(std::string_view tag) const {
  if (messages_[Find(tag)].folded == nullptr) {
    throw std::runtime_error("the message " + std::string(tag) + " is not a summary.");
  }
  return {.expands = true};
}

size_t Window::Find(std::string_view tag) const {
  const auto found = std::ranges::find(messages_, tag, &Message::tag);
  if (found != messages_.end()) return found - messages_.begin();
  throw std::runtime_error("no message in the window has the tag " +
                           std::string(tag.substr(0, 100)) + ".");
}

}  // namespace splox::loop
