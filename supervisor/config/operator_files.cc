#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/descriptors.h"
#include "base/text.h"
#include "supervisor/config/config.h"

namespace splox {

namespace {

namespace fs = std::filesystem;

constexpr off_t kLargestFile = 16 << 20;

std::string ReadAsSaved(const fs::path& path) {
  const Fd file = Open(path, O_RDONLY | O_NONBLOCK);
  struct stat status;
  Check(fstat(file, &status), "examine", path.native());
  if (!S_ISREG(status.st_mode) || status.st_size > kLargestFile) {
    Fail(path.string() + " is not a regular file of at most 16 MiB");
  }
  std::string text = ReadFile(PathOf(file));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    Fail(path.string() + " is UTF-16. Save it as UTF-8.");
  }
  return text;
}

// A reload cannot change the environment of a process. systemd sets RUNTIME_DIRECTORY for the
// service.
std::string WhyUnset(const std::string& file_key) {
  const char* directory = getenv("RUNTIME_DIRECTORY");
  const bool is_service =
      directory != nullptr && fs::path(directory).filename() == "splox-node.service";
  return std::string("is not set in the node's environment. ") +
         (is_service
              ? "Set it in /etc/splox-node/environment, and run `systemctl restart splox-node`"
              : "Run `splox-node shutdown`, then repeat the command with that variable set") +
         "; or set " + file_key + " in the config, and run `splox-node reload`.";
}

}  // namespace

std::string ReadOperatorFile(const fs::path& path) { return AsPlainText(ReadAsSaved(path)); }

std::string ReadSecretValue(const std::string& table, const SecretConfig& secret) {
  if (!secret.file.empty()) {
    std::string value(WithoutBom(ReadAsSaved(secret.file)));
    return value.erase(value.find_last_not_of("\r\n") + 1);
  }
  if (const char* value = getenv(secret.env.c_str())) return value;
  Fail(table + " needs " + secret.env + ", which " + WhyUnset("a file"));
}

std::string ReadCredential(const std::string& table, const std::string& noun,
                           const std::string& variable, const fs::path& file) {
  std::string secret;
  if (!file.empty()) {
    secret = ReadOperatorFile(file);
  } else if (variable.empty()) {
    return "";
  } else if (const char* value = getenv(variable.c_str())) {
    secret = value;
  } else {
    Fail(table + " needs a " + noun + ", and " + variable + " " +
         WhyUnset((noun == "key" ? "api_key" : noun) + "_file"));
  }
  constexpr char kSpace[] = " \t\r\n";
  secret.erase(0, secret.find_first_not_of(kSpace));
  secret.erase(secret.find_last_not_of(kSpace) + 1);
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (secret.empty() || !std::ranges::all_of(secret, is_plain)) {
    Fail("the " + noun + " of " + table + " is empty, or is more than one word of ASCII");
  }
  return secret;
}

}  // namespace splox
