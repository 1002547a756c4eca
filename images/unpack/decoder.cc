#include "images/unpack/decoder.h"

#include <archive.h>
#include <zlib.h>

#include <memory>
#include <thread>

#include "images/digest.h"
#include "images/places.h"

namespace splox::images {
namespace {

constexpr size_t kBlockBytes = 256 << 10;
constexpr size_t kMostReadyBlocks = 32;

// zlib does gzip, because libarchive would not check its CRC. Anything else passes through.
struct Gunzip {
  static la_ssize_t Read(archive* reader, void* self, const void** block) {
    auto& [file, progress, buffer] = *static_cast<Gunzip*>(self);
    const int count = gzread(file, buffer.data(), buffer.size());
    int error = Z_OK;
    gzerror(file, &error);
    *block = buffer.data();
    const int64_t offset = gzoffset(file);
    progress = offset >= 0 ? offset : gztell(file);
    if (error == Z_OK) return count;
    archive_set_error(reader, EINVAL, "%s",
                      error == Z_BUF_ERROR ? "its gzip data ends early" : "its gzip data is wrong");
    return ARCHIVE_FATAL;
  }

  gzFile file;
  std::atomic<uint64_t>& progress;
  std::string buffer = std::string(kBlockBytes, '\0');
};

}  // namespace

Decoder& Decoder::Start(Fd input, uint64_t most_bytes, std::atomic<uint64_t>& progress) {
  auto* decoder = new Decoder;
  std::thread([decoder, fd = input.release(), most_bytes, &progress] {
    std::string failure;
    try {
      decoder->Decode(Fd(fd), most_bytes, progress);
    } catch (...) {
      failure = CurrentFailure();
    }
    const std::lock_guard lock(decoder->mutex_);
    decoder->failure_ = failure;
    decoder->ended_ = true;
    decoder->changed_.notify_all();
  }).detach();
  return *decoder;
}

void Decoder::Decode(Fd input, uint64_t most_bytes, std::atomic<uint64_t>& progress) {
  Gunzip gunzip{gzdopen(input.release(), "r"), progress};
  gzbuffer(gunzip.file, kBlockBytes / 4);
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto checked = [&reader](la_ssize_t result) {
    if (result >= 0) return result;
    const char* cause = archive_error_string(reader.get());
    Fail(std::string("it is cut short or damaged: ") + (cause ? cause : "it cannot be expanded"));
  };
  archive_read_support_filter_bzip2(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_filter_zstd(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_read_support_format_empty(reader.get());
  checked(archive_read_open(reader.get(), &gunzip, nullptr, Gunzip::Read, nullptr));

  Digest digest;
  archive_entry* whole = nullptr;
  std::string block;
  for (bool more = checked(archive_read_next_header(reader.get(), &whole)) == ARCHIVE_OK; more;) {
    block.resize(kBlockBytes);
    block.resize(checked(archive_read_data(reader.get(), block.data(), block.size())));
    if ((bytes_ += block.size()) > most_bytes) Fail(kTooLarge);
    digest.Add(block);
    more = !block.empty();
    if (more) Deliver(block);
  }
  digest_ = digest.Finish();
}

void Decoder::Deliver(std::string& block) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return ready_.size() < kMostReadyBlocks; });
  ready_.emplace_back().swap(block);
  changed_.notify_all();
  if (spare_.empty()) return;
  block.swap(spare_.back());
  spare_.pop_back();
}

std::string_view Decoder::Next() {
  std::unique_lock lock(mutex_);
  spare_.emplace_back().swap(current_);
  changed_.wait(lock, [this] { return ended_ || !ready_.empty(); });
  if (!failure_.empty()) Fail(failure_);
  if (ready_.empty()) return {};
  current_.swap(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return current_;
}

}  // namespace splox::images
