// The window: the messages of a chat that the model is given, as summaries and hooks have left
// them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loop/adjustment.h"
#include "loop/images.h"
#include "loop/memory.h"
#include "loop/message.h"

namespace splox::loop {

// Every stored message has a tag, by which hooks name it: its run's id and its number in that run.
// So the caller stores exactly one "message" event for each Tag(), Add() and edit.
class Window {
 public:
  explicit Window(std::string run) : run_(std::move(run)) {}

  // Takes the chat's stored messages, and returns those that are this run's own.
  std::vector<Message> Load(std::vector<Message> stored);

  const std::vector<Message>& messages() const { return messages_; }

  // Changes whenever messages are changed or removed, but not when they are added.
  uint64_t revision() const { return revision_; }

  std::string Tag();
  void Add(Message message);  // Gives the message a tag unless it has one.

  // These two changes are not stored, since every run makes them alike. See images.h.
  void KeepImages(size_t most, std::string_view fate = kDroppedForRoom);
  asio::awaitable<void> FitImages();

  // What the chat has shown about that model. Its sizes are zero if it has shown nothing.
  LearnedLimit LimitOf(const std::string& model) const;

  // Applies a step that changes earlier messages: a summary, a thought or an edit.
  void Apply(Message step);

  // These return the edit for Apply, or nothing if there is nothing to do. They throw for a tag
  // that does not fit.
  std::optional<Message> RewindTo(std::string_view tag) const;
  Message Expand(std::string_view tag) const;

 private:
  size_t Find(std::string_view tag) const;
  void NoteLimit(const Message& step);

  std::string run_;
  std::vector<Message> messages_;
  std::map<std::string, LearnedLimit> limits_;
  uint64_t tags_ = 0;
  uint64_t revision_ = 0;
};

}  // namespace splox::loop
