#include <fcntl.h>
#include <poll.h>

#include "guest/tools/files/encoding.h"
#include "guest/tools/files/files.h"
#include "guest/tools/files/image.h"
#include "guest/tools/files/page.h"
#include "guest/tools/files/regular_file.h"
#include "guest/tools/paths/find_path.h"

namespace splox::jail {
namespace {

constexpr uint64_t kMostPageKib = 32;
constexpr size_t kChunkBytes = 64 << 10;

Result ReadBinary(const RegularFile& file, std::string_view head) {
  if (const char* media_type = ImageType(head)) {
    return {{"content", ""},
            {"total_lines", 0},
            {"truncated", false},
            {"message", "The file is an image " + ImageFacts(file, media_type) + "."},
            {"images", EncodeImage(file, media_type)}};
  }
  Fail(file.path() + " is a binary file of " + std::to_string(file.size()) +
       " bytes: neither text nor a PNG, JPEG, GIF or WebP image. Look at it with compute_exec, as "
       "in `od -c FILE | head`.");
}

Result Describe(Page page, Position start) {
  Result result{{"content", std::move(page.content)},
                {"total_lines", page.total_lines},
                {"truncated", page.next.has_value()}};
  if (page.next) {
    const std::string line = std::to_string(page.next->line);
    result["next_offset"] = page.next->line;
    if (page.next->column == 1) {
      result["message"] = "More follows. To read on, call again with start_line=" + line + ".";
    } else {
      result["next_column"] = page.next->column;
      result["message"] = "Line " + line +
                          " is cut. To read on, call again with start_line=" + line +
                          " and column=" + std::to_string(page.next->column) + ".";
    }
  } else if (start.line > std::max<uint64_t>(page.total_lines, 1)) {
    result["message"] = "start_line is past the end of the file.";
  }
  return result;
}

}  // namespace

Result ComputeReadFile(Call& call) {
  const RegularFile file(FindPath(call, PathUse::kRead), O_RDONLY);
  const Position start{call["start_line"], call["column"]};
  const uint64_t kib = call["max_kb"];
  Pager pager(start, call["num_lines"], std::min(kib, kMostPageKib) << 10);
  std::optional<std::endian> utf16;
  for (size_t at = 0;; call.Await(file.fd(), POLLIN)) {
    std::string chunk = file.Read(at, kChunkBytes);
    const bool first = at == 0, last = chunk.size() < kChunkBytes;
    if (first) utf16 = Utf16Order(chunk);
    if (utf16 && !last) chunk.resize(WithoutCutPair(chunk, *utf16).size());
    at += chunk.size();
    if (utf16) chunk = FromUtf16(chunk, *utf16);
    if (first && IsBinary(chunk)) return ReadBinary(file, chunk);
    if (first && chunk.starts_with(kByteOrderMark)) chunk.erase(0, kByteOrderMark.size());
    pager.Append(chunk);
    if (last) return Describe(std::move(pager).Finish(), start);
  }
}

}  // namespace splox::jail
