#include <fcntl.h>
#include <kj/encoding.h>
#include <poll.h>

#include "jail/tools/files/encoding.h"
#include "jail/tools/files/files.h"
#include "jail/tools/files/page.h"
#include "jail/tools/files/regular_file.h"

namespace splox::jail {
namespace {

constexpr size_t kPageBytes = 64 << 10;
constexpr size_t kChunkBytes = 64 << 10;
constexpr size_t kMostImageBytes = 3'750'000;  // In base64, the 5 MB that every provider takes.

constexpr struct {
  size_t offset;
  std::string_view magic;
  const char* media_type;
} kImageFormats[] = {
    {0, "\x89PNG\r\n\x1a\n", "image/png"},
    {0, "\xff\xd8\xff", "image/jpeg"},
    {0, "GIF8", "image/gif"},
    {8, "WEBPVP8", "image/webp"},
};

Result ReadImage(const RegularFile& file, const char* media_type) {
  const std::string summary =
      std::string("an image (") + media_type + ", " + std::to_string(file.size()) + " bytes)";
  if (file.size() > kMostImageBytes) {
    Fail(file.path() + " is " + summary +
         ", and a model takes at most 3.75 MB. Make a smaller copy with compute_exec, and read "
         "that.");
  }
  const std::string bytes = file.Read(0, kMostImageBytes);
  const kj::String data = kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
  return {{"content", ""},
          {"total_lines", 0},
          {"truncated", false},
          {"message", "The file is " + summary + "."},
          {"images", Result::array({{{"media_type", media_type}, {"data", data.cStr()}}})}};
}

Result ReadBinary(const RegularFile& file, std::string_view head) {
  for (const auto& [offset, magic, media_type] : kImageFormats) {
    if (head.substr(std::min(offset, head.size())).starts_with(magic)) {
      return ReadImage(file, media_type);
    }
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
      result["message"] = "More follows. To read on, call again with offset=" + line + ".";
    } else {
      result["next_column"] = page.next->column;
      result["message"] = "Line " + line + " is cut. To read on, call again with offset=" + line +
                          " and column=" + std::to_string(page.next->column) + ".";
    }
  } else if (start.line > std::max<uint64_t>(page.total_lines, 1)) {
    result["message"] = "The offset is past the end of the file.";
  }
  return result;
}

}  // namespace

Result ComputeReadFile(Call& call) {
  const RegularFile file(call.Path("path"), O_RDONLY);
  const Position start{call["offset"], call["column"]};
  Pager pager(start, call["limit"], kPageBytes);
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
