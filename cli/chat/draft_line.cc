#include "cli/chat/draft_line.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cwchar>
#include <utility>

#include "base/text.h"
#include "cli/chat/terminal_codes.h"
#include "cli/runs/transcript.h"
#include "cli/standard_streams.h"
#include "cli/terminal.h"

namespace splox::cli {
namespace {

constexpr char kEscapeKey = '\x1b', kDeleteKey = '\x7f', kEraseLineKey = '\x15',
               kEraseWordKey = '\x17';
constexpr size_t kLongestKeySequence = 16;

size_t TerminalColumns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// Returns as much of the end of `line` as fits on one row, which is all that Erase can remove.
std::string_view EndThatFits(std::string_view line) {
  size_t start = line.size();
  for (size_t used = 1, columns = TerminalColumns(); start > 0;) {
    const size_t before = CharacterStart(line, start - 1);
    wchar_t character = L'?';
    std::mbstate_t state{};
    std::mbrtowc(&character, &line[before], start - before, &state);
    const int width = wcwidth(character);
    used += width < 0 ? 2 : width;
    if (used > columns) break;
    start = before;
  }
  return line.substr(start);
}

// Escaped and without line breaks. Unlike OneLine, it keeps every space.
std::string OnOneRow(std::string_view text) {
  std::string row;
  for (const char byte : Escape(text))
    row += byte == '\n' ? "↵" : std::string(1, byte == '\t' ? ' ' : byte);
  return row;
}

}  // namespace

DraftLine::DraftLine(Connection& connection, std::string draft,
                     std::function<void(std::string)> enter, std::function<void()> edited)
    : connection_(connection),
      mode_(RawMode::kKeysOnly),
      draft_(std::move(draft)),
      enter_(std::move(enter)),
      edited_(std::move(edited)) {
  WriteOutput(STDERR_FILENO, kMarkPastes);
  reading_ = ReadKeys().eagerlyEvaluate(nullptr);
}

DraftLine::~DraftLine() { Close(); }

void DraftLine::Close() {
  if (!mode_) return;
  reading_ = nullptr;
  Erase();
  WriteOutput(STDOUT_FILENO, std::exchange(held_, ""));
  WriteOutput(STDERR_FILENO, std::exchange(said_, "").append(kUnmarkPastes));
  mode_.reset();
}

std::string DraftLine::BeginOutput(std::string_view text) {
  held_ += text;
  std::string now = held_.substr(0, is_wanted() ? held_.rfind('\n') + 1 : held_.size());
  held_.erase(0, now.size());
  if (now.empty()) return now;
  Erase();
  is_writing_ = true;
  std::string_view seen = now;
  while (seen.ends_with(kPlainAgain)) seen.remove_suffix(kPlainAgain.size());
  if (!seen.empty() && isatty(STDOUT_FILENO) != 0) is_mid_line_ = !seen.ends_with('\n');
  return now;
}

void DraftLine::EndOutput() {
  if (std::exchange(is_writing_, false)) Draw();
}

void DraftLine::Say(const std::string& line) {
  said_ += Indent(Escape(line), "");
  Draw();
}

void DraftLine::Ask(std::string question) {
  if (!question_.empty()) draft_.clear();
  question_ = std::move(question);
  Draw();
}

kj::Promise<void> DraftLine::ReadKeys() {
  return connection_.OnReadable(STDIN_FILENO).then([this]() -> kj::Promise<void> {
    ReadTyped();
    if (has_input_ended_) return kj::READY_NOW;
    edited_();
    return ReadKeys();
  });
}

void DraftLine::ReadTyped() {
  for (pollfd ready{STDIN_FILENO, POLLIN}; !has_input_ended_ && poll(&ready, 1, 0) == 1;) {
    char keys[4096];
    const ssize_t count = ReadSome(STDIN_FILENO, keys);
    has_input_ended_ = count <= 0;
    for (ssize_t i = 0; i < count; ++i) TakeKey(keys[i]);
  }
  Draw();
}

void DraftLine::TakeKey(char key) {
  const char last = std::exchange(last_key_, key);
  if (key == kEscapeKey || !sequence_.empty()) return TakeSequence(key);
  if (key == '\n' && last == '\r') return;
  if (key == '\r' || key == '\n') {
    if (!is_pasting_ && !draft_.ends_with('\\')) return Enter();
    if (!is_pasting_) draft_.pop_back();
    draft_ += '\n';
  } else if (is_pasting_ || key == '\t' || iscntrl(static_cast<unsigned char>(key)) == 0) {
    if (key != '\0') draft_ += key;
  } else if (key == kEraseLineKey) {
    draft_.clear();
  } else if (key == kEraseWordKey) {
    draft_.resize(draft_.find_last_of(" \n", draft_.find_last_not_of(" \n")) + 1);
  } else if ((key == kDeleteKey || key == '\b') && !draft_.empty()) {
    draft_.resize(CharacterStart(draft_, draft_.size() - 1));
  }
}

// Arrows and other such keys do nothing. Alt-Enter breaks the line.
void DraftLine::TakeSequence(char key) {
  if (key == kEscapeKey) sequence_.clear();
  sequence_ += key;
  const bool goes_on =
      sequence_.size() == 1 || (sequence_.size() == 2 ? key == '[' || key == 'O' : key < '@');
  if (goes_on && sequence_.size() < kLongestKeySequence) return;
  const std::string sequence = std::exchange(sequence_, "");
  if (sequence == kPasteStart || sequence == kPasteEnd) is_pasting_ = sequence == kPasteStart;
  if (sequence.size() != 2) return;
  if (key == '\r' || key == '\n') {
    draft_ += '\n';
  } else {
    TakeKey(key);
  }
}

void DraftLine::Enter() {
  std::string line = std::exchange(draft_, "");
  if (!question_.empty()) said_ += std::exchange(question_, "") + OnOneRow(line) + "\n";
  enter_(std::move(line));
}

void DraftLine::Erase() {
  if (std::exchange(is_drawn_, false)) WriteOutput(STDERR_FILENO, kEraseRow);
}

void DraftLine::Draw() {
  if (is_writing_ || !mode_) return;
  Erase();
  std::string text = std::exchange(said_, "");
  if (is_wanted()) {
    text += EndThatFits((question_.empty() ? "> " : question_) + OnOneRow(draft_));
    is_drawn_ = true;
  }
  if (!text.empty() && std::exchange(is_mid_line_, false)) text.insert(0, "\n");
  WriteOutput(STDERR_FILENO, text);
}

}  // namespace splox::cli
