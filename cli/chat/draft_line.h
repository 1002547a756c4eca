// Lets a person type at a terminal while a turn is printing. The *draft* is the text typed so far.
// It stays on the last line, below the output.
//
// libedit cannot do this: it blocks while it reads, and cannot remove its text from the screen.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/node/connection.h"
#include "cli/streams/raw_mode.h"

namespace splox::cli {

class DraftLine {
 public:
  // Calls `enter` with each line that the person ends with Enter, and `edited` after any keys.
  DraftLine(Connection& connection, std::string draft, std::function<void(std::string)> enter,
            std::function<void()> edited);
  ~DraftLine();

  // Call these around each write to standard output. BeginOutput returns what to write in place of
  // `text`: while a draft or a question is on the screen, an unfinished line is held back.
  std::string BeginOutput(std::string_view text);
  void EndOutput();

  // Shows a line of its own above the draft.
  void Say(const std::string& line);

  // Shows a question in place of the usual prompt. Empty text withdraws it, with what was typed.
  void Ask(std::string question);

  // Handles the keys that have been typed so far, without waiting for more.
  void ReadTyped();

  // Removes the draft from the screen, and gives the terminal its settings back.
  void Close();

  const std::string& draft() const { return draft_; }

 private:
  kj::Promise<void> ReadKeys();
  void TakeKey(char key);
  void TakeSequence(char key);
  void Enter();
  void Erase();
  void Draw();
  bool is_wanted() const { return !draft_.empty() || !question_.empty(); }

  Connection& connection_;
  std::optional<RawMode> mode_;
  std::string draft_;
  const std::function<void(std::string)> enter_;
  const std::function<void()> edited_;
  std::string question_;
  std::string sequence_;  // The start of a key's escape sequence.
  std::string held_;      // Output that waits for the end of its line.
  std::string said_;      // Lines that wait for a write to end.
  char last_key_ = 0;
  bool is_pasting_ = false;
  bool is_drawn_ = false;
  bool is_writing_ = false;
  bool is_mid_line_ = false;
  bool has_input_ended_ = false;
  kj::Promise<void> reading_ = nullptr;
};

}  // namespace splox::cli
