#include "guest/tools/files/in_place.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <optional>
#include <thread>

#include "base/descriptors.h"
#include "guest/tools/file_user.h"
#include "guest/tools/files/old_copy.h"

namespace splox::jail {
namespace {

// This directory exists only while it has records. Its lock is held to add a record or to undo any.
constexpr char kUndoDirectory[] = "/.splox-undo";
constexpr char kUndoFormat[16] = "splox-undo-1";
constexpr size_t kUndoChunkBytes = 1 << 20;
constexpr std::chrono::seconds kUndoLockTimeout(5);

// In a record, the header is followed by the path, the new bytes, and the old bytes that the new
// ones overwrite.
struct UndoHeader {
  char format[sizeof kUndoFormat];
  uint32_t user;  // Who was writing. The undoing has only that user's rights.
  uint32_t mode;
  uint64_t path_bytes;
  uint64_t offset;  // Of the first byte that changes.
  uint64_t old_size;
  uint64_t new_size;
  uint64_t copy_number;  // See old_copy.h. Zero if the write makes no copy.
};

struct Undo {
  UndoHeader header;
  std::string path;
  std::string_view new_bytes;
  std::string_view old_bytes;
};

// Empty if the writer was killed before it had finished the record, and so before it touched the
// file.
std::optional<Undo> ParseUndo(std::string_view record) {
  UndoHeader header;
  if (record.size() < sizeof header) return std::nullopt;
  memcpy(&header, record.data(), sizeof header);
  record.remove_prefix(sizeof header);
  const uint64_t new_count = header.new_size - header.offset;
  const uint64_t old_count = std::min(header.old_size, header.new_size) - header.offset;
  if (memcmp(header.format, kUndoFormat, sizeof kUndoFormat) != 0 ||
      std::max({header.path_bytes, new_count, old_count}) > record.size() ||
      header.path_bytes + new_count + old_count != record.size()) {
    return std::nullopt;
  }
  return Undo{header, std::string(record.substr(0, header.path_bytes)),
              record.substr(header.path_bytes, new_count),
              record.substr(header.path_bytes + new_count)};
}

bool WriteAt(int fd, size_t offset, std::string_view bytes) {
  return lseek(fd, offset, SEEK_SET) >= 0 && WriteAll(fd, bytes);
}

// Restores the set-id bits, which a write clears. The other bits are left alone, since a record's
// path may lead to another file by now.
void KeepSetIdBits(int fd, mode_t mode) {
  const mode_t bits = mode & (S_ISUID | S_ISGID);
  struct stat status;
  if (bits != 0 && fstat(fd, &status) == 0) fchmod(fd, status.st_mode | bits);
}

enum class InterruptedWrite { kFinished, kHalfDone, kChangedByOthers };

InterruptedWrite ExamineInterruptedWrite(int fd, const Undo& undo) {
  using enum InterruptedWrite;
  const UndoHeader& header = undo.header;
  struct stat status;
  if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) return kChangedByOthers;
  const uint64_t size = status.st_size, end = std::max(header.old_size, header.new_size);
  const bool holds_copy = size > end && EndsWithOldCopy(fd, end, size, header.old_size);
  if (size < header.old_size || (size > end && !holds_copy)) return kChangedByOthers;

  bool is_finished = size == header.new_size;
  const size_t count = std::min(size, header.new_size) - header.offset;
  std::string chunk(std::min(count, kUndoChunkBytes), 0);
  for (size_t at = 0; at < count;) {
    const ssize_t read =
        pread(fd, chunk.data(), std::min(chunk.size(), count - at), header.offset + at);
    if (read <= 0) return kChangedByOthers;
    for (ssize_t i = 0; i < read; ++i, ++at) {
      if (chunk[i] == undo.new_bytes[at]) continue;
      // Between the old end and a copy there is a hole until the new bytes fill it.
      const bool is_as_before =
          at < undo.old_bytes.size() ? chunk[i] == undo.old_bytes[at] : holds_copy && chunk[i] == 0;
      if (!is_as_before) return kChangedByOthers;
      is_finished = false;
    }
  }
  return is_finished ? kFinished : kHalfDone;
}

// The bytes reach the disk before the truncation removes a copy at the file's end.
bool FlushAndTruncate(int fd, size_t size) {
  if (fdatasync(fd) < 0 || ftruncate(fd, size) < 0) return false;
  fdatasync(fd);  // A failure here comes too late to take the write back.
  return true;
}

bool PutBack(int fd, const Undo& undo) {
  const bool done =
      WriteAt(fd, undo.header.offset, undo.old_bytes) && FlushAndTruncate(fd, undo.header.old_size);
  KeepSetIdBits(fd, undo.header.mode);
  return done;
}

// Returns false if the record is still needed, because another program holds the file's lock.
// Waiting for that lock here would hold up every writer, since they all need the lock of the undo
// directory.
bool TryToPlayBack(int record, const RegularFile* locked) {
  const MappedFile mapped(record);
  const std::optional<Undo> undo = ParseUndo(mapped.bytes());
  if (!undo) return true;
  const FileUser writer(undo->header.user);
  const Fd file = OpenWithoutWaiting(undo->path, O_RDWR);
  const bool has_lock = locked != nullptr && locked->IsAt(AT_FDCWD, undo->path);
  if (!has_lock && flock(file, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) return false;
  const InterruptedWrite state = ExamineInterruptedWrite(file, *undo);
  if (state == InterruptedWrite::kFinished ||
      (state == InterruptedWrite::kHalfDone && PutBack(file, *undo))) {
    RemoveOldCopy(undo->path, undo->header.copy_number);
  }
  return true;
}

Fd LockUndoDirectory() {
  Fd directory(open(kUndoDirectory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (directory.get() >= 0) flock(directory, LOCK_EX);
  return directory;
}

// A record names the user whose rights it is played back with. So records are trusted only if
// nobody but the workers could have added one.
bool IsOnlyForWorkers(int directory) {
  struct stat status;
  return fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string UndoNameOf(const RegularFile& file) {
  return std::to_string(file.status().st_dev) + "-" + std::to_string(file.status().st_ino);
}

// The record of a write in progress. Its lock tells other workers that the writer is alive.
class UndoRecord {
 public:
  explicit UndoRecord(const RegularFile& file) : name_(UndoNameOf(file)) {
    const FileUser root(0);
    user_ = root.former();
    // Another writer may remove the empty directory at any moment.
    for (int error = ENOENT; error == ENOENT;) {
      if (mkdir(kUndoDirectory, S_IRWXU) < 0 && errno != EEXIST) RefuseToWrite(file.path());
      const Fd directory = LockUndoDirectory();
      if (directory.get() >= 0) {
        fd_ = Fd(openat(directory, name_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      }
      error = errno;
      if (fd_.get() >= 0 && flock(fd_, LOCK_EX) == 0) return;
      rmdir(kUndoDirectory);
      errno = error;
    }
    RefuseToWrite(file.path());
  }

  ~UndoRecord() noexcept {
    const FileUser root(0);
    unlink((std::filesystem::path(kUndoDirectory) / name_).c_str());
    rmdir(kUndoDirectory);
  }

  int fd() const { return fd_; }

  void Fill(const RegularFile& file, std::string_view content, size_t offset,
            uint64_t copy_number) const {
    UndoHeader header{{},     user_,       file.status().st_mode, file.path().size(),
                      offset, file.size(), content.size(),        copy_number};
    memcpy(header.format, kUndoFormat, sizeof kUndoFormat);
    const auto append = [&](std::string_view bytes) {
      if (!WriteAll(fd_, bytes)) RefuseToWrite(file.path());
    };
    append(std::string(reinterpret_cast<const char*>(&header), sizeof header) + file.path());
    append(content.substr(offset));
    const size_t end = std::min(file.size(), content.size());
    for (size_t at = offset; at < end; at += kUndoChunkBytes) {
      append(file.Read(at, std::min(kUndoChunkBytes, end - at)));
    }
    if (fsync(fd_) < 0) RefuseToWrite(file.path());
  }

 private:
  std::string name_;
  uint32_t user_;
  Fd fd_;
};

bool Reserve(int fd, size_t offset, size_t size) {
  return size == 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE, offset, size) == 0 || errno == EOPNOTSUPP;
}

// The number differs from those of the copies that killed writers have left behind.
uint64_t NewCopyNumber() { return std::chrono::system_clock::now().time_since_epoch().count(); }

}  // namespace

void WriteInPlace(const RegularFile& file, std::string_view content, size_t unchanged) {
  const int fd = file.fd();
  const uint64_t copy_number = file.size() == 0 || IsOnOwnDisk(fd) ? 0 : NewCopyNumber();
  const UndoRecord record(file);
  record.Fill(file, content, unchanged, copy_number);

  const size_t covered = std::min(file.size(), content.size());
  // The steps that need new space come first, so that a full disk fails the write before any old
  // byte is touched.
  const bool grown = (copy_number == 0 || MakeOldCopy(file, copy_number, content.size())) &&
                     Reserve(fd, unchanged, content.size() - unchanged) &&
                     WriteAt(fd, covered, content.substr(covered));
  const bool done = grown &&
                    WriteAt(fd, unchanged, content.substr(unchanged, covered - unchanged)) &&
                    FlushAndTruncate(fd, content.size());
  const int error = errno;
  bool intact = done || (!grown && ftruncate(fd, file.size()) == 0);
  KeepSetIdBits(fd, file.status().st_mode);
  if (!intact) {
    const MappedFile mapped(record.fd());
    const std::optional<Undo> undo = ParseUndo(mapped.bytes());
    intact = undo && PutBack(fd, *undo);
  }
  if (intact) RemoveOldCopy(file.path(), copy_number);
  if (done) return;
  errno = error;
  if (intact) RefuseToWrite(file.path());
  Fail("cannot write " + file.path() + ": " + strerror(error) +
       ". The file may be damaged: check it.");
}

bool HasUndoRecords() { return access(kUndoDirectory, F_OK) == 0; }

bool UndoInterruptedWrites(const RegularFile* locked) noexcept {
  if (!HasUndoRecords()) return true;
  const FileUser root(0);
  bool has_left_none = true;
  try {
    const Fd directory = LockUndoDirectory();
    if (directory.get() < 0) return true;
    for (const auto& entry : std::filesystem::directory_iterator(PathOf(directory))) {
      const std::string name = entry.path().filename();
      const Fd record(openat(directory, name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
      const bool waits = locked != nullptr && name == UndoNameOf(*locked);
      if (flock(record, waits ? LOCK_EX : LOCK_EX | LOCK_NB) < 0) continue;
      // Its writer may have finished since the record was opened.
      if (faccessat(directory, name.c_str(), F_OK, 0) < 0) continue;
      if (!IsOnlyForWorkers(directory) || TryToPlayBack(record, locked)) {
        unlinkat(directory, name.c_str(), 0);
      } else {
        has_left_none = false;
      }
    }
    rmdir(kUndoDirectory);
  } catch (...) {
    return true;  // The records stay, and the next call tries again.
  }
  return has_left_none;
}

void UndoInterruptedWritesOnceUnlocked() noexcept {
  const auto deadline = std::chrono::steady_clock::now() + kUndoLockTimeout;
  while (!UndoInterruptedWrites() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace splox::jail
