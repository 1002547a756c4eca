// The bytes of a backup. docs/guides/operate-a-node.md describes what it holds.
//
// After the line "splox-backup 1" come chunks. Each is its length in 8 bytes and a zstd frame with
// a checksum, so no damaged byte is ever acted on. A chunk's content starts with a number that is
// one more than the last chunk's, and goes on with the records. A record is its kind and its
// fields. A number has 8 bytes, lowest first, and a text is its length and then its bytes.
#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace splox::backup {

// Format 1 has these values, so they never change.
enum class Record : uint8_t {
  kHead = 1,        // Whether the node had root.
  kDisks = 2,       // Paths were in the state directory, and from here on are in the disks' store.
  kNode = 3,        // Path, type, device and a link's target: anything but a regular file.
  kFile = 4,        // Path and size. It is a hole but for the kData and kShared that follow.
  kData = 5,        // Offset and bytes.
  kShared = 6,      // Offset, length, and the path and offset at which those bytes have come.
  kHardLink = 7,    // Path, and that of the first name.
  kAttributes = 8,  // Path, mode, uid, gid, seconds, nanoseconds, and a count of names and values.
  kEnd = 9,
};

inline constexpr size_t kLongestText = 1 << 20;

class Output {
 public:
  explicit Output(int file);

  template <typename... Fields>
  void Add(Record kind, const Fields&... fields) {
    Put(static_cast<uint64_t>(kind));
    (Put(fields), ...);
  }
  void Put(uint64_t number);
  void Put(std::string_view text);

  void End();

 private:
  void Append(std::string_view bytes);
  void SendChunk();

  const int file_;
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  uint64_t chunk_number_;  // The first is random, so that pieces of two backups do not fit.
  std::string chunk_;
  std::string compressed_;
};

// Fails, saying which, if the backup is cut short, damaged or of a later format.
class Input {
 public:
  explicit Input(int file);

  Record Kind();
  uint64_t Number();
  std::string Text();

  // After kEnd, nothing may follow.
  void End();

 private:
  std::string Take(size_t count);
  std::string ReadUpTo(size_t count);
  void ReceiveChunk();

  const int file_;
  uint64_t chunk_number_ = 0;
  std::string chunk_;
  size_t taken_ = 0;
};

[[noreturn]] void FailAsDamaged(std::string_view cause);

}  // namespace splox::backup
