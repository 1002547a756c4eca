#include <fcntl.h>

#include <algorithm>

#include "jail/tools/files/diff.h"
#include "jail/tools/files/encoding.h"
#include "jail/tools/files/files.h"
#include "jail/tools/files/mismatch.h"
#include "jail/tools/files/regular_file.h"

namespace splox::jail {
namespace {

constexpr char kUseCommand[] = " Change it with compute_exec, as with sed.";

std::string ExplainNoMatch(std::string_view text, std::string_view old) {
  if (IsBinary(text)) return std::string("The file is binary.") + kUseCommand;
  const bool has_stand_in = old.find("\ufffd") != std::string_view::npos;
  return (has_stand_in ? "\ufffd stands for bytes that are not UTF-8 and does not match them, so "
                         "replace the text beside it. "
                       : "") +
         DescribeNearest(text, old);
}

std::vector<Span> ChooseMatches(const std::string& path, std::string_view text,
                                std::string_view old, bool all) {
  std::vector<Span> matches = FindMatches(text, old, kMostMatches);
  if (matches.empty()) Fail("\"old\" was not found in " + path + ". " + ExplainNoMatch(text, old));
  if (matches.size() > kMostMatches) {
    Fail("\"old\" matches more than a million times in " + path + "." + kUseCommand);
  }
  if (all) return matches;
  if (matches.size() == 1) matches = FindMatches(text, old, 1, /*overlapping=*/true);
  if (matches.size() == 1) return matches;
  Fail("\"old\" matches " + std::to_string(matches.size()) + " times in " + path +
       ", so nothing was changed. Add the text around the one you mean, or set replace_all." +
       DescribeMatches(text, matches));
}

}  // namespace

Result ComputeEdit(Call& call) {
  const auto& old = call["old"].get_ref<const std::string&>();
  const auto& replacement = call["new"].get_ref<const std::string&>();
  if (old.empty()) {
    throw InvalidArguments{
        "\"old\" is empty. To make or replace a whole file, use compute_write_file."};
  }
  if (old == replacement) throw InvalidArguments{"\"old\" and \"new\" are the same text."};

  RegularFile file(call.Path("path"), O_RDWR);
  if (file.size() > kMostEditedBytes) Fail(file.path() + " is larger than 64 MiB." + kUseCommand);
  const std::string bytes = file.Read(0, file.size());
  const auto utf16 = bytes.size() % 2 == 0 ? Utf16Order(bytes) : std::nullopt;
  const std::string decoded = utf16 ? FromUtf16(bytes, *utf16) : "";
  const std::string& text = utf16 ? decoded : bytes;

  const std::vector<Span> matches = ChooseMatches(file.path(), text, old, call["replace_all"]);
  const Edited edited = Replace(text, matches, old, replacement);
  Result result{{"replacements", matches.size()},
                {"diff", UnifiedDiff(call["path"], text, edited)}};

  const std::string encoded = utf16 ? ToUtf16(edited.text, *utf16) : "";
  const std::string_view written = utf16 ? encoded : edited.text;
  const size_t unchanged = std::ranges::mismatch(bytes, written).in1 - bytes.begin();
  file.ReplaceFrom(unchanged, written.substr(unchanged));
  return result;
}

}  // namespace splox::jail
