#include "loop/image_scaler.h"

#include <fcntl.h>
#include <seccomp.h>
#include <stb_image.h>
#include <stb_image_resize.h>
#include <stb_image_write.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>
#include <cmath>

#include "base/descriptors.h"
#include "base/host_program.h"
#include "base/thread_pool.h"
#include "loop/image_header.h"

namespace splox::loop {
namespace {

constexpr int kOriginalFd = 3, kScaledFd = 4;
constexpr uint64_t kMostDecodedPixels = 110'000'000;
constexpr size_t kMostScalersAtOnce = 2;
constexpr int kJpegQuality = 85;

constexpr std::pair<int, rlim_t> kScalerLimits[] = {
    {RLIMIT_CPU, 30},
    {RLIMIT_CORE, 0},
    {RLIMIT_FSIZE, 2 * kMostImageFileBytes},
#ifndef __SANITIZE_ADDRESS__  // The sanitizer reserves terabytes.
    {RLIMIT_DATA, rlim_t{3} << 29},
#endif
};

// None of these can wait, so the limit on CPU time also bounds how long a scaler lives.
constexpr int kScalerCalls[] = {SCMP_SYS(write),  SCMP_SYS(brk),       SCMP_SYS(mmap),
                                SCMP_SYS(mremap), SCMP_SYS(munmap),    SCMP_SYS(madvise),
                                SCMP_SYS(exit),   SCMP_SYS(exit_group)};

bool ConfineScaler() {
  for (const auto& [resource, most] : kScalerLimits) {
    const rlimit limit{most, most};
    if (setrlimit(resource, &limit) != 0) return false;
  }
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
  const auto allow = [&](int call) {
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0) == 0;
  };
  return filter != nullptr && std::ranges::all_of(kScalerCalls, allow) && seccomp_load(filter) == 0;
}

struct Pixels {
  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<unsigned char> data;
};

// Has no data if the image cannot be decoded.
Pixels DecodeAndShrink(std::string_view bytes) {
  int width = 0, height = 0, channels = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> decoded(
      stbi_load_from_memory(reinterpret_cast<const unsigned char*>(bytes.data()),
                            static_cast<int>(bytes.size()), &width, &height, &channels, 0),
      stbi_image_free);
  if (!decoded) return {};
  const double factor = std::min(1.0, double{kLongestImageSide} / std::max(width, height));
  const auto shrunk = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(side * factor)));
  };
  Pixels small{shrunk(width), shrunk(height), channels};
  small.data.resize(static_cast<size_t>(small.width) * small.height * channels);
  if (stbir_resize_uint8(decoded.get(), width, height, 0, small.data.data(), small.width,
                         small.height, 0, channels) == 0) {
    return {};
  }
  return small;
}

void CollectEncoded(void* file, void* bytes, int size) {
  static_cast<std::string*>(file)->append(static_cast<const char*>(bytes), size);
}

// PNG keeps the text of a screenshot sharp, so only photographs and large files become JPEG.
std::string EncodePixels(const Pixels& pixels, const ImageHeader& original) {
  const auto& [width, height, channels, data] = pixels;
  std::string file;
  if (original.media_type != "image/jpeg")
    stbi_write_png_to_func(CollectEncoded, &file, width, height, channels, data.data(), 0);
  for (int quality = kJpegQuality; quality > 0; quality -= 30) {
    if (!file.empty() && file.size() <= kMostImageFileBytes) break;
    file.clear();
    stbi_write_jpg_to_func(CollectEncoded, &file, width, height, channels, data.data(), quality);
    file.insert(std::min<size_t>(2, file.size()), original.exif);
  }
  return file;
}

// Blocks until the scaler has ended.
std::string ScaleInChild(const std::string& bytes) {
  try {
    const Fd original = MakeMemoryFile("original", bytes), scaled = MakeMemoryFile("scaled", "");
    RunHostProgram(Open("/proc/self/exe", O_PATH), {"splox-loop", kScaleImageArgument},
                   {original, scaled});
    lseek(scaled, 0, SEEK_SET);
    return ReadAll(scaled).value_or("");
  } catch (...) {
    return "";
  }
}

}  // namespace

asio::awaitable<std::string> ScaleImage(std::string bytes) {
  struct Job {
    rpc::Wakeup done;
    std::string bytes;
  };
  static ThreadPool scalers(kMostScalersAtOnce);
  const auto executor = co_await asio::this_coro::executor;
  const auto job = std::make_shared<Job>(Job{rpc::Wakeup(executor), std::move(bytes)});
  scalers.Run([shared = job, executor]() mutable {
    shared->bytes = ScaleInChild(shared->bytes);
    asio::post(executor, [ended = std::move(shared)] { ended->done.Notify(); });
  });
  co_await job->done.Wait();
  co_return std::move(job->bytes);
}

int RunImageScaler() {
  const std::string bytes = ReadAll(kOriginalFd).value_or("");
  const std::optional<ImageHeader> header = ReadImageHeader(bytes);
  if (!header || uint64_t{header->width} * header->height > kMostDecodedPixels) return EXIT_FAILURE;
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, kOriginalFd}) close(fd);
  if (!ConfineScaler()) return EXIT_FAILURE;
  const Pixels pixels = DecodeAndShrink(bytes);
  const bool is_written =
      !pixels.data.empty() && WriteAll(kScaledFd, EncodePixels(pixels, *header));
  // The usual exit runs the libraries' destructors, whose system calls are now refused.
  _exit(is_written ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace splox::loop
