#include "cli/chat/editor.h"

#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cwchar>
#include <utility>

#include "cli/chat/terminal_codes.h"
#include "cli/standard_streams.h"

namespace splox::cli {
namespace {

constexpr int kHistoryEntries = 1000;

// No terminal sends this sequence. The editor gives it to itself, to run InsertDraft.
constexpr wchar_t kInsertDraftKeys[] = L"\x1b[999~";

constexpr std::pair<const char*, const char*> kBindings[] = {
    {"^C", "clear-message"},       {"^Z", "suspend"},
    {"\\e[200~", "paste"},         {"\\e\\n", "break-line"},
    {"\\e\\r", "break-line"},      {"^R", "em-inc-search-prev"},
    {"^W", "ed-delete-prev-word"}, {"\\e[3~", "ed-delete-next-char"},
    {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"},
    {"\\e[1;5C", "em-next-word"},  {"\\e[1;5D", "ed-prev-word"},
    {"\\e[999~", "insert-draft"},
};

void SetEditing(EditLine* line, bool editing) {
  el_set(line, EL_PREP_TERM, editing ? 1 : 0);
  WriteOutput(STDERR_FILENO, editing ? kMarkPastes : kUnmarkPastes);
}

unsigned char Suspend(EditLine* line, wint_t) {
  SetEditing(line, false);
  kill(0, SIGTSTP);
  SetEditing(line, true);
  return CC_REDISPLAY;
}

unsigned char BreakLine(EditLine* line, wint_t) {
  el_winsertstr(line, L"\n");
  return CC_REFRESH;
}

// What is pasted is text, whatever keys it looks like.
unsigned char Paste(EditLine* line, wint_t) {
  const std::wstring end(kPasteEnd.begin(), kPasteEnd.end());
  std::wstring text;
  wchar_t last = 0;
  for (wchar_t next = 0; !text.ends_with(end);) {
    if (el_wgetc(line, &next) != 1) return CC_EOF;
    // libedit has the terminal swap CR and LF, so this pair was a CRLF.
    if (next != L'\0' && (last != L'\n' || next != L'\r')) text += next == L'\r' ? L'\n' : next;
    last = next;
  }
  text.resize(text.size() - end.size());
  el_winsertstr(line, text.c_str());
  return CC_REFRESH;
}

}  // namespace

Editor::Editor() : history_(history_init()) {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // Messages are UTF-8, whatever the user's locale.
  line_ = el_init("splox-node", stdin, stderr, stderr);
  HistEvent event;
  history(history_, &event, H_SETSIZE, kHistoryEntries);
  history(history_, &event, H_SETUNIQUE, 1);
  el_set(line_, EL_CLIENTDATA, this);
  el_set(line_, EL_HIST, history, history_);
  el_set(line_, EL_PROMPT, Prompt);
  el_set(line_, EL_EDITOR, "emacs");
  el_set(line_, EL_SIGNAL, 1);
  // While editing, Ctrl-C is read as a key, because a signal between two reads would be missed.
  el_set(line_, EL_SETTY, "-d", "-isig", nullptr);
  el_wset(line_, EL_ADDFN, L"clear-message", L"Drop the message", Clear);
  el_wset(line_, EL_ADDFN, L"suspend", L"Stop, as a job of the shell", Suspend);
  el_wset(line_, EL_ADDFN, L"paste", L"Insert a bracketed paste", Paste);
  el_wset(line_, EL_ADDFN, L"break-line", L"Start another line", BreakLine);
  el_wset(line_, EL_ADDFN, L"insert-draft", L"Insert what was typed during a turn", InsertDraft);
  for (const auto& [keys, action] : kBindings) el_set(line_, EL_BIND, keys, action, nullptr);
}

Editor::~Editor() {
  el_end(line_);
  history_end(history_);
}

std::optional<std::string> Editor::Read(const std::string& draft) {
  draft_ = draft;
  if (!draft.empty()) el_wpush(line_, kInsertDraftKeys);
  std::optional<std::string> message = ReadLine("> ");
  while (message && message->ends_with('\\')) {
    message->back() = '\n';
    const std::optional<std::string> more = ReadLine("… ");
    if (!more || cleared_) return "";
    *message += *more;
  }
  if (HistEvent event; message && !message->empty()) {
    history(history_, &event, H_ENTER, message->c_str());
  }
  return message;
}

std::optional<std::string> Editor::ReadLine(const char* prompt) {
  prompt_ = prompt;
  cleared_ = false;
  // Do this before the prompt shows, so that the terminal's own line editing takes no key that is
  // typed after it.
  SetEditing(line_, true);
  int count = 0;
  const char* typed = el_gets(line_, &count);
  SetEditing(line_, false);
  if (typed == nullptr) WriteOutput(STDERR_FILENO, "\n");
  // If the window was resized, a message taller than it can leave the cursor in its middle.
  WriteOutput(STDERR_FILENO, kEraseBelow);
  if (cleared_) return "";
  if (typed == nullptr) return std::nullopt;
  std::string text = typed;
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

Editor& Editor::Of(EditLine* line) {
  void* editor = nullptr;
  el_get(line, EL_CLIENTDATA, &editor);
  return *static_cast<Editor*>(editor);
}

char* Editor::Prompt(EditLine* line) { return Of(line).prompt_.data(); }

unsigned char Editor::InsertDraft(EditLine* line, wint_t) {
  el_insertstr(line, std::exchange(Of(line).draft_, "").c_str());
  return CC_REFRESH;
}

unsigned char Editor::Clear(EditLine* line, wint_t) {
  Of(line).cleared_ = true;
  const LineInfoW* text = el_wline(line);
  el_cursor(line, text->lastchar - text->cursor);
  el_wdeletestr(line, text->lastchar - text->buffer);
  el_wpush(line,
           L"\n");  // Entering the empty line also leaves the history and the screen in order.
  return CC_REFRESH;
}

}  // namespace splox::cli
