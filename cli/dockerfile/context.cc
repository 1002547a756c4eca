#include "cli/dockerfile/context.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <kj/encoding.h>
#include <openssl/evp.h>

#include <algorithm>

#include "base/descriptors.h"
#include "base/root_glob.h"
#include "base/wording.h"
#include "cli/standard_streams.h"

namespace splox::cli::dockerfile {
namespace {

namespace fs = std::filesystem;

constexpr int kBlockBytes = 256 << 10;

// Writes a tar archive, unless it has nowhere to write.
class TarWriter {
 public:
  explicit TarWriter(const Files::Write& write) : write_(write) {
    if (!write_) return;
    archive_write_set_format_gnutar(tar_.get());
    archive_write_set_bytes_per_block(tar_.get(), kBlockBytes);
    archive_write_set_bytes_in_last_block(tar_.get(), 1);
    Checked(archive_write_open(tar_.get(), this, nullptr, Pass, nullptr));
  }
  ~TarWriter() { archive_write_fail(tar_.get()); }

  void Begin(const std::string& name, const struct stat& status, const std::string& target) {
    if (!write_) return;
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_copy_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), status.st_mode);
    archive_entry_set_mtime(entry.get(), status.st_mtime, 0);
    if (S_ISREG(status.st_mode)) archive_entry_set_size(entry.get(), status.st_size);
    if (S_ISLNK(status.st_mode)) archive_entry_copy_symlink(entry.get(), target.c_str());
    Checked(archive_write_header(tar_.get(), entry.get()));
  }

  void Add(std::string_view bytes) {
    if (write_) Checked(archive_write_data(tar_.get(), bytes.data(), bytes.size()));
  }

  void End() {
    if (write_) Checked(archive_write_close(tar_.get()));
  }

 private:
  static la_ssize_t Pass(archive*, void* self, const void* bytes, size_t size) {
    auto& writer = *static_cast<TarWriter*>(self);
    try {
      writer.write_({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      writer.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void Checked(la_ssize_t result) {
    if (failure_) std::rethrow_exception(failure_);
    if (result < ARCHIVE_WARN) throw std::runtime_error(archive_error_string(tar_.get()));
  }

  const Files::Write& write_;
  std::exception_ptr failure_;
  const std::unique_ptr<archive, int (*)(archive*)> tar_{archive_write_new(), archive_write_free};
};

void ReadWholeFile(const fs::path& path, off_t size, const Files::Write& take) {
  const Fd file = Open(path, O_RDONLY | O_NOFOLLOW);
  static std::string block(kBlockBytes, '\0');
  ssize_t count = 0;
  for (; (count = ReadSome(file, block)) > 0; size -= count)
    take({block.data(), static_cast<size_t>(count)});
  if (count < 0) throw std::system_error(static_cast<int>(-count), std::generic_category(), path);
  if (size != 0)
    throw std::runtime_error(path.string() + " changed while it was read. Build again.");
}

}  // namespace

Files::Files(fs::path context, const Ignore& ignore)
    : context_(std::move(context)), root_(Open(context_, O_PATH | O_DIRECTORY)), ignore_(ignore) {}

void Files::AddMatches(const std::string& pattern) {
  const size_t before = sources_;
  const std::vector<std::string> matches = GlobInRoot(root_, pattern);
  for (const std::string& match : matches) {
    // A source that is a link is followed, within the context.
    const Fd found = TryOpenInRoot(root_, match, O_PATH);
    if (found.get() < 0) continue;
    const std::string real =
        ("/" / fs::read_symlink(PathOf(found)).lexically_relative(context_)).lexically_normal();
    if (real != match && ignore_.LeavesOut(match)) continue;
    if (AddTree(
            std::to_string(sources_) + (match == "/" ? "/context" : match.substr(match.rfind('/'))),
            real))
      ++sources_;
  }
  if (sources_ > before || HasWildcard(pattern)) return;
  throw std::runtime_error(matches.empty() || !ignore_.LeavesOut(matches[0])
                               ? context_.string() + " has no file " + Quoted(pattern) + "."
                               : ".dockerignore leaves out " + Quoted(pattern) + ".");
}

bool Files::AddTree(const std::string& name, const std::string& path) {
  const bool is_left_out = ignore_.LeavesOut(path);
  if (is_left_out && !ignore_.has_exceptions()) return false;
  Entry entry{name, context_ / path.substr(1)};
  Check(lstat(entry.file.c_str(), &entry.status), "read", entry.file.native());
  const mode_t mode = entry.status.st_mode;
  if (!S_ISDIR(mode) && (is_left_out || (!S_ISREG(mode) && !S_ISLNK(mode)))) return false;
  if (S_ISLNK(mode)) entry.text = fs::read_symlink(entry.file);
  entries_.push_back(entry);
  if (!S_ISDIR(mode)) return true;
  std::vector<std::string> children;
  for (const fs::path& child : fs::directory_iterator(entry.file))
    children.push_back(child.filename());
  std::ranges::sort(children);
  bool has_any = !is_left_out;
  for (const std::string& child : children)
    has_any |= AddTree(name + "/" += child, fs::path(path) / child);
  if (!has_any) entries_.pop_back();
  return has_any;
}

void Files::AddText(const std::string& name, std::string text) {
  Entry entry{std::to_string(sources_++) + "/" + fs::path(name).filename().string(),
              {},
              {},
              std::move(text)};
  entry.status.st_mode = S_IFREG | 0644;
  entry.status.st_size = std::ssize(entry.text);
  entry.status.st_mtime = time(nullptr);
  entries_.push_back(std::move(entry));
}

std::string Files::Read(const Write& write) const {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> digest(EVP_MD_CTX_new(),
                                                                  EVP_MD_CTX_free);
  EVP_DigestInit(digest.get(), EVP_sha256());
  TarWriter tar(write);
  const auto add = [&](std::string_view bytes) {
    EVP_DigestUpdate(digest.get(), bytes.data(), bytes.size());
    tar.Add(bytes);
  };
  for (const Entry& entry : entries_) {
    const bool is_file = S_ISREG(entry.status.st_mode);
    const kj::String head = kj::str(entry.name, '\0', entry.status.st_mode, ' ',
                                    is_file ? entry.status.st_size : 0, ' ', entry.text, '\0');
    EVP_DigestUpdate(digest.get(), head.begin(), head.size());
    tar.Begin(entry.name, entry.status, entry.text);
    if (is_file)
      entry.file.empty() ? add(entry.text) : ReadWholeFile(entry.file, entry.status.st_size, add);
  }
  tar.End();
  kj::byte bytes[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  EVP_DigestFinal(digest.get(), bytes, &size);
  return kj::encodeHex(kj::arrayPtr(bytes, size)).cStr();
}

}  // namespace splox::cli::dockerfile
