#include "jail/protocol/tree/records.h"

#include <unistd.h>

#include <bit>
#include <cerrno>

#include "base/descriptors.h"

namespace splox::tree {

static_assert(sizeof(Header) == 32 && std::endian::native == std::endian::little);

std::string EncodeRecord(Header header, std::string_view name) {
  header.name_bytes = name.size();
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(name);
}

void Put(int stream, std::string_view bytes) {
  if (!WriteAll(stream, bytes)) throw StreamCut();
}

size_t TakeSome(int stream, std::span<char> into) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(stream, into.data(), into.size()));
  if (count <= 0) throw StreamCut();
  return count;
}

void Take(int stream, std::span<char> into) {
  while (!into.empty()) into = into.subspan(TakeSome(stream, into));
}

std::string NameOfCopy(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::string(name == "." || name == ".." ? "" : name);
}

}  // namespace splox::tree
