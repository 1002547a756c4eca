// The stream that carries a file or a tree. Sandbox.copyIn in rpc/node.capnp describes it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace splox::tree {

enum class Kind : uint32_t { kBegin = 1, kFile, kLink, kDirectory, kLeave, kSkipped };

// Followed by the name, and for a file or link by `size` bytes.
struct Header {
  Kind kind;
  uint32_t mode;
  int64_t seconds;
  uint32_t nanoseconds;
  uint32_t name_bytes;
  uint64_t size;
};

inline constexpr size_t kDeepest = 256;
inline constexpr size_t kChunkBytes = 128 << 10;

// Thrown when the other side has closed the stream. Only that side knows why.
struct StreamCut {};

struct Tally {
  uint64_t expected_bytes = 0;
  uint64_t bytes = 0;
  uint64_t files = 0;
  uint64_t directories = 0;
  uint64_t links = 0;
  uint64_t skipped = 0;
};

struct Watcher {
  // After every entry and every chunk.
  std::function<void(const Tally&)> on_progress = [](const Tally&) {};
  // For a device, socket or FIFO.
  std::function<void(const std::string& path)> on_skipped = [](const std::string&) {};
};

// `header.name_bytes` is filled in.
std::string EncodeRecord(Header header, std::string_view name);

// These block, and throw StreamCut.
void Put(int stream, std::string_view bytes);
size_t TakeSome(int stream, std::span<char> into);
void Take(int stream, std::span<char> into);

// What a copy of `path` is called in a directory. Empty for "/" and for a path that ends in "." or
// "..", which stand for what the directory holds.
std::string NameOfCopy(std::string_view path);

}  // namespace splox::tree
