// Turns the events of one run into text for a person.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "cli/json_line.h"
#include "cli/runs/output_lines.h"

namespace splox::cli {

inline constexpr std::string_view kPlainAgain = "\x1b[0m";
inline constexpr std::string_view kEraseLine = "\r\x1b[K";

class Transcript {
 public:
  explicit Transcript(bool colour) : colour_(colour) {}

  std::string Show(const Json& event);
  std::unique_ptr<Transcript> ForChild() const;

  // The last line of a child's branch.
  std::string Ending(const std::string& failure) const;

  bool shows_user = false;
  bool shows_agent = true;
  bool shows_chat = true;
  bool is_of_fleet = false;

 private:
  enum class Block : uint8_t { kNone, kEnded, kNote, kText, kReasoning, kTools };

  // What has been shown of a call's output while the call ran.
  struct LiveCall {
    OutputLines lines;
    uint64_t pieces_since_line = 0;
    bool has_ended = false;
  };

  void OnStarted(const Json& event);
  void OnUser(const Json& event);
  void OnSent(const Json& event);
  void OnTaken(const Json& event);
  void OnSummary(const Json&);
  void OnThinking(const Json& event);
  void OnSubAgent(const Json& event);
  void OnApprovalRequested(const Json& event);
  void OnApprovalDecided(const Json& event);
  void OnAgent(const Json& event);
  void OnText(const Json& event);
  void OnReasoning(const Json& event);
  void OnAssistant(const Json& event);
  void OnOutput(const Json& event);
  void OnToolResult(const Json& event);
  void OnRetry(const Json& event);
  void OnSwitched(const Json& event);
  void OnSettingDropped(const Json& event);
  void OnHook(const Json& event);
  void OnFallback(const Json& event);
  void OnEdit(const Json& event);
  void OnWaiting(const Json& event);
  void OnSpawned(const Json& event);
  void OnTasks(const Json& event);
  void OnLog(const Json& event);
  void OnArtifact(const Json& event);
  void OnCheckpointFailed(const Json& event);
  void OnRewound(const Json& event);
  void OnFinished(const Json& event);

  void ListAttachments(const Json& event);
  void Note(std::string_view colour, const std::string& line);
  void Stream(Block block, std::string_view colour, std::string_view text);
  void Begin(Block block);
  void EndBlock();
  void EndLine();
  void Write(const std::string& lines);
  std::string Paint(std::string_view colour, const std::string& text) const;

  bool colour_;
  bool is_child_ = false;
  std::string ending_;
  std::string out_;
  std::string artifacts_;  // Shown at the end, where the reader looks.
  Block block_ = Block::kNone;
  bool mid_line_ = false;
  bool is_redrawable_ = false;  // The unfinished line is a command's, and may be erased.
  bool has_checkpoints_ = false;
  bool may_have_changes_ = false;
  std::set<std::string> unread_;       // The ids of the sent messages that the run has not taken.
  std::map<std::string, Json> calls_;  // Those of the last reply, by id.
  std::string streamed_;               // The text deltas since the last message.
  std::map<std::string, std::string> numbers_;  // By call id.
  std::map<std::string, LiveCall> live_calls_;  // By call id.
};

}  // namespace splox::cli
