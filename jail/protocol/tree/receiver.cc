#include "jail/protocol/tree/receiver.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <vector>

#include "base/descriptors.h"
#include "base/unnamed_file.h"
#include "jail/protocol/tree/place.h"

namespace splox::tree {
namespace {

constexpr mode_t kKeptModeBits = ACCESSPERMS | S_ISVTX;

void Require(bool condition, const char* fault) {
  if (!condition) Fail(std::string("the copy was stopped, because its stream holds ") + fault);
}

std::array<timespec, 2> Times(const Header& header) {
  return {{{0, UTIME_OMIT}, {header.seconds, header.nanoseconds}}};
}

void SetModeAndTime(int fd, const Header& header, const Place& place) {
  Check(fchmod(fd, header.mode & kKeptModeBits), "set the mode of", place.path);
  Check(futimens(fd, Times(header).data()), "set the time of", place.path);
}

class Receiver {
 public:
  Receiver(int stream, const Watcher& watcher, Drafts drafts)
      : stream_(stream), watcher_(watcher), drafts_(drafts) {}

  Tally ReceiveAll(const std::string& destination, const std::string& name) {
    const Header begin = TakeHeader();
    Require(begin.kind == Kind::kBegin && begin.name_bytes == 0, "no beginning");
    tally_.expected_bytes = begin.size;
    const Header top = TakeHeader();
    Require(top.name_bytes == 0, "a name for the copy itself");
    ReceiveEntry(top, ChoosePlace(destination, name, top.kind == Kind::kDirectory), 0);
    return tally_;
  }

 private:
  void ReceiveEntry(const Header& header, const Place& place, size_t depth) {
    if (header.kind == Kind::kFile) {
      ReceiveFile(header, place);
    } else if (header.kind == Kind::kDirectory) {
      ReceiveDirectory(header, place, depth);
    } else if (header.kind == Kind::kLink) {
      ReceiveLink(header, place);
    } else {
      Require(header.kind == Kind::kSkipped, "an unknown kind of entry");
      ++tally_.skipped;
      watcher_.on_skipped(place.path);
    }
    watcher_.on_progress(tally_);
  }

  void ReceiveFile(const Header& header, const Place& place) {
    if (drafts_ == Drafts::kUnnamed) {
      RequireReplaceable(place);
      UnnamedFile file(*place.parent, S_IRUSR | S_IWUSR);
      Fill(Check(file.fd(), "write", place.path), header, place);
      if (!file.Create(place.name) && (errno != EEXIST || !file.Replace(place.name))) {
        FailWithErrno("write", place.path);
      }
    } else {
      Draft draft(place);
      Fd file = draft.CreateFile(S_IRUSR | S_IWUSR);
      Fill(file, header, place);
      Check(close(file.release()), "write", place.path);
      draft.Commit();
    }
    ++tally_.files;
  }

  void Fill(int file, const Header& header, const Place& place) {
    for (uint64_t left = header.size; left > 0;) {
      const size_t count = TakeSome(stream_, {buffer_.data(), std::min(left, buffer_.size())});
      if (!WriteAll(file, {buffer_.data(), count})) FailWithErrno("write", place.path);
      left -= count;
      tally_.bytes += count;
      watcher_.on_progress(tally_);
    }
    SetModeAndTime(file, header, place);
  }

  void ReceiveLink(const Header& header, const Place& place) {
    const std::string target = TakeText(header.size, PATH_MAX);
    Draft draft(place);
    Check(symlinkat(target.c_str(), *place.parent, draft.name()), "make the link", place.path);
    Check(utimensat(*place.parent, draft.name(), Times(header).data(), AT_SYMLINK_NOFOLLOW),
          "set the time of", place.path);
    draft.Commit();
    ++tally_.links;
  }

  void ReceiveDirectory(const Header& header, const Place& place, size_t depth) {
    Require(depth < kDeepest, "a tree that is more than 256 directories deep");
    const bool made = mkdirat(*place.parent, place.name.c_str(), S_IRWXU) == 0;
    if (!made && errno != EEXIST) FailWithErrno("make the directory", place.path);
    const int flags = (made ? O_RDONLY : O_PATH) | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    const auto directory = std::make_shared<Fd>(
        CheckFd(openat(*place.parent, place.name.c_str(), flags), "copy into", place.path));
    for (Header entry = TakeHeader(); entry.kind != Kind::kLeave; entry = TakeHeader()) {
      const std::string name = TakeText(entry.name_bytes, NAME_MAX);
      Require(NameOfCopy(name) == name, "a name that leads elsewhere");
      ReceiveEntry(entry, {directory, name, std::filesystem::path(place.path) / name}, depth + 1);
    }
    // The mode is set last, since it may be read-only. A directory that already existed keeps its
    // own.
    if (made) SetModeAndTime(*directory, header, place);
    ++tally_.directories;
  }

  Header TakeHeader() {
    Header header;
    Take(stream_, {reinterpret_cast<char*>(&header), sizeof header});
    return header;
  }

  std::string TakeText(uint64_t size, uint64_t longest) {
    Require(size > 0 && size <= longest, "a name that is empty or too long");
    std::string text(size, '\0');
    Take(stream_, text);
    Require(text.find('\0') == std::string::npos, "a name with a NUL");
    return text;
  }

  int stream_;
  const Watcher& watcher_;
  Drafts drafts_;
  Tally tally_;
  std::vector<char> buffer_ = std::vector<char>(kChunkBytes);
};

}  // namespace

Tally Receive(int stream, const std::string& destination, const std::string& name,
              const Watcher& watcher, Drafts drafts) {
  return Receiver(stream, watcher, drafts).ReceiveAll(destination, name);
}

}  // namespace splox::tree
