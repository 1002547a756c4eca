// Reads messages that are typed at a terminal, with libedit's editing and history.
#pragma once

#include <histedit.h>

#include <optional>
#include <string>

namespace splox::cli {

// The editor reads standard input and draws on standard error, which leaves standard output for the
// agent's turns.
class Editor {
 public:
  Editor();
  ~Editor();
  Editor(const Editor&) = delete;

  // Returns nullopt at the end of the input, and an empty string if Ctrl-C cleared the message.
  // The message starts as `draft`.
  std::optional<std::string> Read(const std::string& draft);

 private:
  static Editor& Of(EditLine* line);
  static char* Prompt(EditLine* line);
  static unsigned char Clear(EditLine* line, wint_t);
  static unsigned char InsertDraft(EditLine* line, wint_t);

  std::optional<std::string> ReadLine(const char* prompt);

  History* history_;
  EditLine* line_;
  std::string prompt_;
  std::string draft_;
  bool cleared_ = false;
};

}  // namespace splox::cli
