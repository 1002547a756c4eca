// A chat's history, in no provider's words. JSON is held as text.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace splox::loop {

struct Usage {
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;
  uint64_t cache_read_tokens = 0;  // This and the next are part of the input.
  uint64_t cache_write_tokens = 0;
  uint64_t reasoning_tokens = 0;  // Part of the output.
};

struct Call {
  std::string id;
  std::string name;
  std::string arguments;  // As the model wrote them until Toolbox::Admit; then a JSON object.
  std::string replay;     // As in Message.
};

struct Image {
  std::string media_type;
  std::string data;  // Base64.
};

// A picture or a sound that a model has generated.
struct Media {
  std::string media_type;
  std::string data;  // Base64.
  std::string url;   // In place of those two, if the provider keeps the file.
};

struct Message {
  enum class Role { kUser, kAssistant, kTool };
  enum class Finish { kComplete, kTokenLimit, kFiltered };

  bool is_edit() const { return drops > 0 || expands; }

  Role role = Role::kUser;
  std::string tag;   // See window.h.
  std::string run;   // Set in those that were read from the store.
  std::string text;  // Of a tool: its result as the model reads it.

  // A stored summary stands for all before it but this many messages. It has a usage too.
  std::optional<uint64_t> keeps;

  // A summary in the window has the messages that it stands for.
  std::shared_ptr<const std::vector<Message>> folded;

  // A stored edit by a hook drops the last messages, or puts those of the summary back.
  uint64_t drops = 0;
  bool expands = false;

  // A stored thinking step, which belongs to the message before it. It has a usage, and its
  // provider's name as `origin`.
  bool is_thought = false;

  // Assistant only.
  std::vector<Call> calls;
  std::vector<Media> media;  // Until SaveGeneratedFiles takes them.
  Usage usage;
  Finish finish = Finish::kComplete;
  std::string origin;    // The provider and API that wrote it. No other is sent `replay`.
  std::string replay;    // A JSON object of what they want back untouched, or empty.
  bool goes_on = false;  // stop.done has asked for another round after it.

  // Tool only.
  std::string call_id;
  std::vector<Image> images;
  bool failed = false;
};

struct ToolResult {
  std::string value;  // JSON, unless there is an error.
  std::string error_kind;
  std::string error_message;

  // A JSON object, or empty. The model reads its "text" in place of the result, and sees its
  // "images" after the result's own.
  std::string shown;

  bool ok() const { return error_kind.empty(); }
};

// The next piece of an assistant message that is still being written.
struct Delta {
  enum class Kind { kText, kReasoning };

  Kind kind;
  std::string text;
};

}  // namespace splox::loop
