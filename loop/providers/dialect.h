// A *dialect* encodes the requests and reads the replies of one provider API. It does no I/O:
// streamed_model.h sends, waits and retries.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "loop/http/request.h"
#include "loop/http/sse.h"
#include "loop/message.h"
#include "loop/toolbox.h"

namespace splox::loop {

// The operator's [providers.NAME] or [endpoints.NAME].
struct Provider {
  std::string name;
  bool endpoint = false;
  std::string api;
  std::string base_url;
  std::string api_key;
  std::string script;
  std::string script_path;
  double stall_seconds = 0;
  unsigned max_attempts = 0;
  std::string model_rules;  // The config's [models] in the form of model_table.h, or empty.
  std::string agent;        // The agent that asks. A script may have replies for each agent.

  std::string Section() const { return (endpoint ? "[endpoints." : "[providers.") + name + "]"; }
  std::string Origin() const { return name + "/" + api; }
  std::string Origin(std::string_view model) const { return Origin().append("/").append(model); }
  bool IsOpenRouter() const {
    return api == "openai-chat" &&
           (name == "openrouter" || base_url.starts_with("https://openrouter.ai/"));
  }
};

// Everything that a model is given for one turn.
struct Prompt {
  enum class Purpose {
    kQuestion,      // A request that stands alone, such as for a summary. It is not worth caching.
    kRound,         // A round of a chat, for which an empty reply is a failure.
    kContinuation,  // A request for the rest of a round's answer.
  };

  std::string_view model;
  std::string_view system;
  std::string_view settings;  // A JSON object, with the keys that agent() takes.
  std::span<const Tool> tools;
  std::span<const Message> messages;
  uint64_t iteration = 1;  // Selects a script's reply, counting from 1.
  Purpose purpose = Purpose::kQuestion;
  // If the provider is known to be a local server: the name under which that is predefined.
  std::string_view server;
};

// A setting that a request leaves out, or sends in another form than it was given.
struct DroppedSetting {
  std::string setting;
  std::string instead;  // What is sent in its place. Empty if nothing is.
  std::string reason;
  std::string model;
};

// Assembles one reply from the events of its stream.
class ReplyReader {
 public:
  virtual ~ReplyReader() = default;

  // Adds what there is to show to `deltas`. True if this was the stream's last event. Throws
  // ProviderFailure.
  virtual bool Read(const SseEvent& event, std::vector<Delta>& deltas) = 0;

  // Whether the model has said why it stops. The reply is then whole, even if the stream ends
  // without its last event. In that case, call End in place of reading that event.
  virtual bool has_finished() const { return false; }
  virtual void End(std::vector<Delta>& /*deltas*/) {}

  // What the provider has counted so far. A reply that fails has been paid for too.
  virtual const Usage& usage() const = 0;

  // Call only after the last event.
  virtual Message TakeReply() = 0;
};

// A limit on one event, and on all that a reply holds.
inline constexpr size_t kMaxReplyBytes = 16 << 20;
inline constexpr size_t kMaxCallsPerReply = 1024;

class Settings;

struct Dialect {
  // The request's `url` is a path below the provider's base URL.
  HttpRequest (*encode)(const Provider& provider, const Prompt& prompt, Settings& settings);
  std::unique_ptr<ReplyReader> (*new_reader)();
};

}  // namespace splox::loop
