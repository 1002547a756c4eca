// The messages of a chat, in a form that is the same for every provider. JSON is held as text.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace splox::loop {

// When one attempt at a request was under way.
struct RequestTime {
  int64_t started_at = 0;  // In milliseconds since 1970. Zero if no provider was asked.
  int64_t duration_ms = 0;
};

struct Usage {
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;
  uint64_t cache_read_tokens = 0;  // Cache reads and writes are part of `input_tokens`.
  uint64_t cache_write_tokens = 0;
  uint64_t reasoning_tokens = 0;  // Part of `output_tokens`.
  std::optional<double> cost;     // In US dollars. Empty if the model's price is unknown.
  std::string provider;           // The provider and the model that were asked. Empty in a sum.
  std::string model;
  RequestTime time;
};

struct FailedAttempt {
  std::string provider;
  std::string model;
  RequestTime time;
  std::string reason;
  bool is_input_refused = false;
};

struct Call {
  std::string id;
  std::string name;
  std::string arguments;  // As the model wrote them until Toolbox::Admit; then a JSON object.
  std::string replay;     // See Message::replay.
};

struct Image {
  std::string media_type;
  std::string data;        // Base64.
  bool is_fitted = false;  // FitImages has dealt with it.
};

// A picture or a sound that a model has generated.
struct Media {
  std::string media_type;
  std::string data;  // Base64.
  std::string url;   // Replaces the type and the data if the provider keeps the file.
};

struct Adjustment;

struct Message {
  enum class Role { kUser, kAssistant, kTool };
  enum class Finish { kComplete, kTokenLimit, kFiltered };

  bool is_edit() const { return drops > 0 || expands || adjustment; }
  bool is_from_person() const { return role == Role::kUser && !is_note && !is_withheld && !folded; }

  Role role = Role::kUser;
  std::string tag;   // See window.h.
  std::string run;   // Set only in messages that were read from the store.
  std::string text;  // In a tool's message, this is the result as the model reads it.

  // EstimateTokens keeps its result here, so that a round does not read the whole history again.
  // The result holds while the texts have that many bytes.
  mutable struct {
    size_t bytes = 0;
    uint64_t tokens = 0;
  } estimate;

  // In a user's message: a hook, a slow command or the node wrote it.
  bool is_note = false;

  // A provider's filter has refused the message, and `text` now only says so.
  bool is_withheld = false;

  // Set in a stored summary, which replaces all earlier messages except the last `keeps`. A summary
  // also has a `usage`.
  std::optional<uint64_t> keeps;

  // In a summary: some of the messages that it replaces, as the user wrote them.
  std::vector<std::string> user_words;

  // In a summary that is in the window, these are the messages that it replaced.
  std::shared_ptr<const std::vector<Message>> folded;

  // Set in a hook's stored edit. It either drops the last `drops` messages, or replaces the summary
  // with the messages that were summarised.
  uint64_t drops = 0;
  bool expands = false;

  // Set in a stored edit that the node has made.
  std::shared_ptr<const Adjustment> adjustment;

  // Marks a stored thinking step, which belongs to the message before it. It has a `usage`, and its
  // `origin` is the provider's name.
  bool is_thought = false;

  // Assistant only.
  std::vector<Call> calls;
  std::vector<Media> media;  // Until SaveGeneratedFiles takes them.
  Usage usage;
  Finish finish = Finish::kComplete;
  // The provider, API and model that wrote the message. `replay` is sent only to them.
  std::string origin;
  std::string replay;       // A JSON object of what that API wants back unchanged, or empty.
  std::string fingerprint;  // How the server describes its own software. It is not stored.
  bool goes_on = false;     // stop.done has asked for another round after it.

  // Tool only, except that a user's message may have images too.
  std::string call_id;
  std::vector<Image> images;
  bool failed = false;
  std::shared_ptr<const std::string> whole;  // The uncut text, if it passed kMaxResultBytes.
};

struct ToolResult {
  std::string value;  // JSON, unless there is an error.
  std::string error_kind;
  std::string error_message;

  // A JSON object, or empty. The model reads its "text" in place of the result, and its "note"
  // after that. It sees its "images" after the result's own.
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
