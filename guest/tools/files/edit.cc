#include <fcntl.h>

#include <algorithm>

#include "guest/tools/files/diff.h"
#include "guest/tools/files/encoding.h"
#include "guest/tools/files/files.h"
#include "guest/tools/files/lines.h"
#include "guest/tools/files/loose_edit.h"
#include "guest/tools/files/mismatch.h"
#include "guest/tools/files/rewrite.h"
#include "guest/tools/paths/find_path.h"

namespace splox::jail {
namespace {

constexpr char kUseCommand[] = " Change it with compute_exec, as with sed.";

struct EditRequest {
  const std::string& path;
  std::string_view text;
  std::string_view old;
  std::string_view replacement;
};

[[noreturn]] void FailAsNotFound(const EditRequest& edit, const std::string& why) {
  Fail("old_string not found in content, so " + edit.path + " was not changed. " + why);
}

[[noreturn]] void FailAsAmbiguous(const EditRequest& edit, const std::vector<Span>& matches,
                                  const std::string& advice) {
  if (matches.size() > kMostMatches) {
    Fail("Found more than a million matches of old_string in " + edit.path + "." + kUseCommand);
  }
  Fail("Found " + std::to_string(matches.size()) + " matches of old_string, so " + edit.path +
       " was not changed. " + advice + DescribeMatches(edit.text, matches));
}

Edited ReplaceExactly(const EditRequest& edit, std::vector<Span> matches, bool all) {
  if (!all && matches.size() == 1)
    matches = FindMatches(edit.text, edit.old, 1, /*overlapping=*/true);
  if (matches.size() > (all ? kMostMatches : 1)) {
    FailAsAmbiguous(edit, matches,
                    "Add the lines around the one you mean, or set replace_all=true.");
  }
  return Replace(edit.text, matches, edit.old, edit.replacement);
}

// Says in `notes` which differences it ignored in order to match.
Edited ReplaceLoosely(const EditRequest& edit, Result& notes) {
  if (IsBinary(edit.text)) FailAsNotFound(edit, std::string("The file is binary.") + kUseCommand);
  if (edit.old.find("\ufffd") != std::string_view::npos) {
    FailAsNotFound(edit,
                   "\ufffd stands for bytes that are not UTF-8 and does not match them, so replace "
                   "the text beside it. " +
                       DescribeNearest(edit.text, edit.old));
  }
  LooseEdit loose = EditLoosely(edit.text, edit.old, edit.replacement);
  if (loose.places.size() > 1) {
    FailAsAmbiguous(edit, loose.places,
                    "None of them is exact, as replace_all needs. Copy the text exactly, with the "
                    "lines around the one you mean.");
  }
  if (!loose.edited) FailAsNotFound(edit, DescribeNearest(edit.text, edit.old));
  const Span place = loose.places[0];
  const std::string lines =
      "lines " + std::to_string(1 + CountNewlines(edit.text.substr(0, place.begin))) + " to " +
      std::to_string(1 + CountNewlines(edit.text.substr(0, place.end - 1)));
  if (loose.edited->text == edit.text)
    FailAsNotFound(edit, "It has new_string already, at " + lines + ".");
  notes = {{"match", loose.leniency->name},
           {"message", "old_string is not in the file exactly. It matches only " + lines +
                           ", except for " + loose.leniency->overlooked +
                           ", so those were edited. Check the diff."}};
  return std::move(*loose.edited);
}

bool AddsMoreThanAscii(std::string_view text, const Edited& edited) {
  const auto beyond_ascii = [](std::string_view whole, Span span) {
    std::string bytes(whole.substr(span.begin, span.end - span.begin));
    std::erase_if(bytes, [](char byte) { return (byte & 0x80) == 0; });
    return bytes;
  };
  return std::ranges::any_of(edited.changes, [&](const Change& change) {
    const std::string added = beyond_ascii(edited.text, change.after);
    return !added.empty() && added != beyond_ascii(text, change.before);
  });
}

}  // namespace

Result ComputeEdit(Call& call) {
  const auto& old = call["old_string"].get_ref<const std::string&>();
  const auto& replacement = call["new_string"].get_ref<const std::string&>();
  if (old.empty()) {
    throw InvalidArguments{
        "old_string is empty. To make or replace a whole file, use compute_write_file."};
  }
  if (old == replacement) throw InvalidArguments{"old_string and new_string are the same text."};

  RegularFile file(FindPath(call, PathUse::kEdit), O_RDWR);
  if (file.size() > kMostEditedBytes) Fail(file.path() + " is larger than 64 MiB." + kUseCommand);
  const std::string bytes = file.Read(0, file.size());
  const auto utf16 = bytes.size() % 2 == 0 ? Utf16Order(bytes) : std::nullopt;
  const std::string decoded = utf16 ? FromUtf16(bytes, *utf16) : "";
  const std::string& text = utf16 ? decoded : bytes;

  const EditRequest edit{file.path(), text, old, replacement};
  std::vector<Span> matches = FindMatches(text, old, kMostMatches);
  Result notes = Result::object();
  const Edited edited = matches.empty()
                            ? ReplaceLoosely(edit, notes)
                            : ReplaceExactly(edit, std::move(matches), call["replace_all"]);
  if (AddsMoreThanAscii(text, edited) && HasLegacyEncoding(text))
    FailAsLegacyEncoding(file.path(), "new_string would have put a second encoding in it");
  Result result{{"replacements", edited.changes.size()},
                {"diff", UnifiedDiff(call["path"], text, edited)}};
  result.update(notes);

  const std::string encoded = utf16 ? ToUtf16(edited.text, *utf16) : "";
  const std::string_view written = utf16 ? encoded : edited.text;
  const size_t unchanged = std::ranges::mismatch(bytes, written).in1 - bytes.begin();
  try {
    Rewrite(file, written, unchanged);
  } catch (const std::system_error& refusal) {
    FailAsUnchanged(file.path(), refusal);
  }
  return result;
}

}  // namespace splox::jail
