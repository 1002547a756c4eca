#include "guest/tools/files/diff.h"

#include <span>
#include <utility>

#include "guest/tools/files/lines.h"

namespace splox::jail {
namespace {

constexpr size_t kContextLines = 3;
constexpr size_t kMostDiffBytes = 32 << 10;

// Changes that touch each other, widened to whole lines.
struct Block : Change {
  size_t focus;  // Where in its first line the first change is.
};

bool StartsLine(std::string_view text, size_t at) { return at == 0 || text[at - 1] == '\n'; }

std::string_view Slice(std::string_view text, Span span) {
  return text.substr(span.begin, span.end - span.begin);
}

std::vector<Block> WholeLines(std::string_view before, const Edited& edited) {
  std::vector<Block> blocks;
  for (const Change& change : edited.changes) {
    if (blocks.empty() || change.before.begin > blocks.back().before.end) {
      if (blocks.size() > kMostDiffBytes) break;
      const size_t focus = change.before.begin - LineStart(before, change.before.begin);
      blocks.push_back({{{change.before.begin - focus}, {change.after.begin - focus}}, focus});
    }
    Block& block = blocks.back();
    if (change.before.end >= block.before.end) {
      const bool whole =
          StartsLine(before, change.before.end) && StartsLine(edited.text, change.after.end);
      block.before.end = whole ? change.before.end : NextLine(before, change.before.end);
    }
    block.after.end = change.after.end + (block.before.end - change.before.end);
  }
  return blocks;
}

std::string Range(size_t lines_before, std::string_view lines) {
  const size_t count = CountNewlines(lines) + (StartsLine(lines, lines.size()) ? 0 : 1);
  return std::to_string(lines_before + (count > 0 ? 1 : 0)) + "," + std::to_string(count);
}

class Writer {
 public:
  Writer(const std::string& name, std::string_view before, std::string_view after)
      : before_(before), after_(after), out_("--- " + name + "\n+++ " + name + "\n") {}

  std::string Write(std::span<const Block> blocks) && {
    while (!blocks.empty() && !cut_) {
      size_t count = 1;
      while (count < blocks.size() && AreClose(blocks[count - 1], blocks[count])) ++count;
      WriteHunk(blocks.first(count));
      blocks = blocks.subspan(count);
    }
    if (cut_) out_ += "[... the diff is cut here; compute_read_file shows the edited file ...]\n";
    return std::move(out_);
  }

 private:
  bool AreClose(const Block& first, const Block& second) const {
    return CountNewlines(Slice(before_, {first.before.end, second.before.begin})) <=
           2 * kContextLines;
  }

  void WriteHunk(std::span<const Block> blocks) {
    const Block &first = blocks.front(), &last = blocks.back();
    Span old{first.before.begin, last.before.end};
    for (size_t i = 0; i < kContextLines; ++i) {
      if (old.begin > 0) old.begin = LineStart(before_, old.begin - 1);
      old.end = NextLine(before_, old.end);
    }
    const Span now{first.after.begin - (first.before.begin - old.begin),
                   last.after.end + (old.end - last.before.end)};
    old_lines_ +=
        CountNewlines(Slice(before_, {std::exchange(old_counted_, old.begin), old.begin}));
    new_lines_ += CountNewlines(Slice(after_, {std::exchange(new_counted_, now.begin), now.begin}));
    out_ += "@@ -" + Range(old_lines_, Slice(before_, old)) + " +" +
            Range(new_lines_, Slice(after_, now)) + " @@\n";
    for (const Block& block : blocks) {
      WriteLines(' ',
                 Slice(before_, {std::exchange(old.begin, block.before.end), block.before.begin}));
      WriteLines('-', Slice(before_, block.before), block.focus);
      WriteLines('+', Slice(after_, block.after), block.focus);
    }
    WriteLines(' ', Slice(before_, old));
  }

  void WriteLines(char sign, std::string_view lines, size_t focus = 0) {
    for (; !lines.empty() && !(cut_ = out_.size() > kMostDiffBytes); focus = 0) {
      const size_t newline = lines.find('\n');
      out_ += sign + PreviewOf(lines.substr(0, newline), focus) + '\n';
      if (newline == std::string_view::npos) out_ += "\\ No newline at end of file\n";
      lines.remove_prefix(NextLine(lines, 0));
    }
  }

  std::string_view before_;
  std::string_view after_;
  std::string out_;
  bool cut_ = false;
  // How many bytes have been counted, and the lines in them.
  size_t old_counted_ = 0, old_lines_ = 0;
  size_t new_counted_ = 0, new_lines_ = 0;
};

}  // namespace

std::string UnifiedDiff(const std::string& name, std::string_view before, const Edited& edited) {
  return Writer(name, before, edited.text).Write(WholeLines(before, edited));
}

}  // namespace splox::jail
