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

}  // namespace

std::string ReadOperatorFile(const fs::path& path) { return AsPlainText(ReadAsSaved(path)); }

std::string ReadSecretValue(const std::string& table, const SecretConfig& secret) {
  if (!secret.file.empty()) {
    std::string value(WithoutBom(ReadAsSaved(secret.file)));
    return value.erase(value.find_last_not_of("\r\n") + 1);
  }
  if (const char* value = getenv(secret.env.c_str())) return value;
  Fail(table + " needs " + secret.env +
       ", which is not set in the node's environment. Start the node with it, or set file there.");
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
    Fail(table + " needs a " + noun + ", and " + variable +
         " is not set in the node's environment. Run `splox-node shutdown`, then repeat the "
         "command with that variable set; or set " +
         (noun == "key" ? "api_key" : noun) + "_file in the config.");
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
