#include "supervisor/transfer/backup/format.h"

#include <endian.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/descriptors.h"

namespace splox::backup {
namespace {

constexpr std::string_view kFirstLine = "splox-backup 1\n";
constexpr std::string_view kAnyFormat = "splox-backup ";
constexpr size_t kNumberBytes = 8;
constexpr size_t kBytesOfAChunk = 1 << 20;
constexpr int kCompressionLevel = 1;

std::string EncodeNumber(uint64_t number) {
  number = htole64(number);
  return {reinterpret_cast<const char*>(&number), kNumberBytes};
}

uint64_t DecodeNumber(std::string_view bytes) {
  uint64_t number;
  memcpy(&number, bytes.data(), kNumberBytes);
  return le64toh(number);
}

[[noreturn]] void FailAsCutShort() { Fail("the backup is cut short."); }

}  // namespace

void FailAsDamaged(std::string_view cause) {
  Fail("the backup is damaged: " + std::string(cause) + ".");
}

Output::Output(int file) : file_(file), compressed_(ZSTD_compressBound(kBytesOfAChunk), '\0') {
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  Check(getrandom(&chunk_number_, sizeof chunk_number_, 0), "number the backup");
  chunk_ = EncodeNumber(chunk_number_);
  if (!WriteAll(file_, kFirstLine)) FailWithErrno("write the backup");
}

void Output::Put(uint64_t number) { Append(EncodeNumber(number)); }

void Output::Put(std::string_view text) {
  if (text.size() > kLongestText) Fail("a path is longer than 1 MiB");
  Put(text.size());
  Append(text);
}

void Output::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    if (chunk_.size() == kBytesOfAChunk) SendChunk();
    const std::string_view part = bytes.substr(0, kBytesOfAChunk - chunk_.size());
    chunk_ += part;
    bytes.remove_prefix(part.size());
  }
}

void Output::SendChunk() {
  const size_t size = ZSTD_compress2(zstd_.get(), compressed_.data(), compressed_.size(),
                                     chunk_.data(), chunk_.size());
  if (ZSTD_isError(size)) Fail(std::string("cannot compress: ") + ZSTD_getErrorName(size));
  if (!WriteAll(file_, EncodeNumber(size)) || !WriteAll(file_, {compressed_.data(), size})) {
    FailWithErrno("write the backup");
  }
  chunk_.assign(EncodeNumber(++chunk_number_));
}

void Output::End() {
  Add(Record::kEnd);
  SendChunk();
}

Input::Input(int file) : file_(file) {
  const std::string line = ReadUpTo(kFirstLine.size());
  if (line == kFirstLine) return;
  if (line.empty()) Fail("the backup is empty.");
  if (kFirstLine.starts_with(line)) FailAsCutShort();
  Fail(line.starts_with(kAnyFormat)
           ? "the backup has a later format than 1, which this splox-node reads. Use a newer one."
           : "that is not what `splox-node backup` writes.");
}

Record Input::Kind() {
  const uint64_t kind = Number();
  if (kind > static_cast<uint64_t>(Record::kEnd)) FailAsDamaged("a record is of no known kind");
  return static_cast<Record>(kind);
}

uint64_t Input::Number() { return DecodeNumber(Take(kNumberBytes)); }

std::string Input::Text() {
  const uint64_t size = Number();
  if (size > kLongestText) FailAsDamaged("a field is too long");
  return Take(size);
}

void Input::End() {
  if (taken_ < chunk_.size() || !ReadUpTo(1).empty()) FailAsDamaged("it goes on after its end");
}

std::string Input::Take(size_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    if (taken_ == chunk_.size()) ReceiveChunk();
    const size_t part = std::min(count - bytes.size(), chunk_.size() - taken_);
    bytes.append(chunk_, taken_, part);
    taken_ += part;
  }
  return bytes;
}

std::string Input::ReadUpTo(size_t count) {
  std::string bytes(count, '\0');
  size_t have = 0;
  for (size_t got = 1; got > 0 && have < count; have += got) {
    got = Check(TEMP_FAILURE_RETRY(read(file_, &bytes[have], count - have)), "read the backup");
  }
  bytes.resize(have);
  return bytes;
}

void Input::ReceiveChunk() {
  const std::string length = ReadUpTo(kNumberBytes);
  if (length.size() < kNumberBytes) FailAsCutShort();
  const uint64_t size = DecodeNumber(length);
  if (size > ZSTD_compressBound(kBytesOfAChunk)) FailAsDamaged("a chunk is too long");
  const std::string frame = ReadUpTo(size);
  if (frame.size() < size) FailAsCutShort();
  const bool is_first = chunk_.empty();
  chunk_.resize(kBytesOfAChunk);
  const size_t count = ZSTD_decompress(chunk_.data(), chunk_.size(), frame.data(), frame.size());
  if (ZSTD_isError(count) || count < kNumberBytes) FailAsDamaged("a chunk fails its checksum");
  chunk_.resize(count);
  const uint64_t number = DecodeNumber(chunk_);
  if (!is_first && number != chunk_number_ + 1) FailAsDamaged("a chunk is missing or misplaced");
  chunk_number_ = number;
  taken_ = kNumberBytes;
}

}  // namespace splox::backup
