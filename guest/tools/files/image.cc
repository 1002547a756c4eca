#include "guest/tools/files/image.h"

#include <fcntl.h>
#include <kj/encoding.h>

#include "guest/tools/files/files.h"
#include "guest/tools/paths/find_path.h"

namespace splox::jail {
namespace {

constexpr size_t kMostImageBytes = 3'750'000;  // In base64, the 5 MB that every provider takes.
constexpr size_t kMagicBytes = 16;

}  // namespace

std::string ImageFacts(const RegularFile& file, const char* media_type) {
  return std::string("(") + media_type + ", " + std::to_string(file.size()) + " bytes)";
}

Result EncodeImage(const RegularFile& file, const char* media_type) {
  if (file.size() > kMostImageBytes) {
    Fail(file.path() + " " + ImageFacts(file, media_type) +
         " was not shown. A model takes at most 3.75 MB, which is 5 MB as it is sent. Make a "
         "smaller copy with compute_exec, and look at that.");
  }
  const std::string bytes = file.Read(0, kMostImageBytes);
  const kj::String data = kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes());
  return Result::array({{{"media_type", media_type}, {"data", data.cStr()}}});
}

Result ComputeView(Call& call) {
  const RegularFile file(FindPath(call, PathUse::kRead), O_RDONLY);
  const char* media_type = ImageType(file.Read(0, kMagicBytes));
  if (media_type == nullptr) {
    Fail(file.path() +
         " is not a PNG, JPEG, GIF or WebP image. Read text with compute_read_file, or convert the "
         "file with compute_exec.");
  }
  const std::string name = file.path().substr(file.path().rfind('/') + 1);
  return {{"caption", name + " " + ImageFacts(file, media_type)},
          {"images", EncodeImage(file, media_type)}};
}

}  // namespace splox::jail
