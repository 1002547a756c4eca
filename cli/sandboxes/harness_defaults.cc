#include "cli/sandboxes/harness_defaults.h"

#include <fcntl.h>
#include <kj/io.h>
#include <sys/stat.h>

#include <charconv>
#include <stdexcept>

#include "base/errors.h"
#include "cli/terminal.h"
#include "rpc/sandbox_toml.h"

namespace splox::cli {

std::string ReadHarnessDefaults(const std::filesystem::path& harness) {
  const std::filesystem::path path = harness / sandbox_toml::kName;
  const int fd = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
  if (fd < 0 && (errno == ENOENT || errno == ENOTDIR)) return "";
  if (fd < 0 && errno != ELOOP) FailWithErrno("read", path.native());
  if (fd < 0) throw std::runtime_error(sandbox_toml::kUnfit);
  kj::FdInputStream file{kj::AutoCloseFd(fd)};
  struct stat status;
  if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
    throw std::runtime_error(sandbox_toml::kUnfit);
  std::string text(sandbox_toml::kMostBytes + 1, '\0');
  text.resize(file.tryRead(text.data(), text.size(), text.size()));
  if (text.size() > sandbox_toml::kMostBytes) throw std::runtime_error(sandbox_toml::kUnfit);
  return text;
}

std::vector<DefaultsMistake> MistakesInDefaults(std::string_view refusal) {
  const std::string start = std::string(sandbox_toml::kName) + ":";
  std::vector<DefaultsMistake> mistakes;
  for (std::string_view text : Lines(refusal)) {
    if (!text.starts_with(start)) continue;
    text.remove_prefix(start.size());
    uint32_t line = 0;
    std::from_chars(text.data(), text.data() + text.size(), line);
    mistakes.push_back({line, std::string(text.substr(text.find(' ') + 1))});
  }
  return mistakes;
}

}  // namespace splox::cli
