// Tells a chat's model, once, what has changed about its sandbox since it last worked there.
//
// The result of each sandbox tool is stored with a *place*: which sandbox, disk, jail and network
// the model knew then. A notice is stored with a place too. So the history itself says what the
// model knows, and that stays true when the supervisor restarts, and when a rewind, a fork or an
// import copies the history.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "supervisor/sandboxes/sandbox.h"

namespace splox {

// Starts each message that the node adds to a chat about a sandbox or a slow command.
inline constexpr char kFromTheNode[] = "[From the node, not the user] ";

// Whether the tool works on the sandbox's files and processes.
inline bool IsSandboxTool(std::string_view name) {
  return name.starts_with("compute_") || name.starts_with("repo_");
}

// Each member is one word.
struct SandboxPlace {
  static SandboxPlace Of(Sandbox& sandbox);

  std::string sandbox;
  std::string disk;
  std::string jail;
  std::string network;
};

// What a chat has lost since its last stored place.
struct SandboxLosses {
  // `messages` are the chat's "message" events. The time grows with the chat, so use a thread.
  static SandboxLosses Find(const std::vector<std::string>& messages, const SandboxPlace& now);

  std::string text;     // Empty if nothing is lost.
  std::string network;  // The network that the model knows of.
};

// What one run's model is still to be told.
class SandboxChanges {
 public:
  // Until this is called there is no notice, and nothing is stored.
  void Begin(SandboxPlace now, SandboxLosses losses);

  // An agent without sandbox tools is told nothing. The chat's next agent that has some will be.
  bool is_wanted = false;

  bool HasNotice(const Sandbox& sandbox) const;
  std::string TakeNotice(const Sandbox& sandbox);

  // Adds the place to an event that should have one.
  void Mark(std::string& event) const;

 private:
  std::optional<SandboxPlace> known_;
  std::string losses_;
};

}  // namespace splox
