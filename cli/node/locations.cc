#include "cli/node/locations.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "cli/failure.h"
#include "rpc/local_socket.h"

namespace splox::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kSystemStateDir[] = "/var/lib/splox-node";
constexpr char kServiceRuntimeDir[] = "/run/splox-node.service";  // See packaging/systemd.

fs::path FromEnvironment(const char* name) {
  const char* value = getenv(name);
  return value == nullptr ? "" : value;
}

fs::path Given(const Arguments& arguments, std::string_view option, const char* variable) {
  const fs::path path =
      arguments.Has(option) ? fs::path(arguments.Text(option)) : FromEnvironment(variable);
  return path.empty() ? path : Absolute(path);
}

fs::path DefaultStateDir() {
  fs::path system = kSystemStateDir;
  if (geteuid() == 0) return system;
  const fs::path socket = system / rpc::kNodeSocket;
  AwaitService(system, [&socket] { return access(socket.c_str(), F_OK) == 0 || errno != ENOENT; });
  if (access(socket.c_str(), W_OK) == 0) return system;
  if (const fs::path state = FromEnvironment("XDG_STATE_HOME"); state.is_absolute()) {
    return state / "splox-node";
  }
  if (const fs::path home = FromEnvironment("HOME"); home.is_absolute()) {
    return home / ".local/state/splox-node";
  }
  throw UsageError("neither XDG_STATE_HOME nor HOME is set. Name a directory with --state-dir.");
}

}  // namespace

NodeLocation LocateNode(const Arguments& arguments) {
  const fs::path state_dir = Given(arguments, "--state-dir", "SPLOX_STATE_DIR");
  return {state_dir.empty() ? DefaultStateDir() : state_dir,
          Given(arguments, "--config", "SPLOX_CONFIG")};
}

bool AwaitService(const fs::path& state_dir, const std::function<bool()>& ready) {
  if (state_dir != kSystemStateDir) return false;
  for (int waits_left = 1200; access(kServiceRuntimeDir, F_OK) == 0; --waits_left) {
    if (ready()) return true;
    if (waits_left == 0) {
      throw std::runtime_error(
          "splox-node.service has not answered for a minute. See `systemctl status splox-node`.");
    }
    usleep(50'000);
  }
  return false;
}

fs::path OwnExecutable() { return fs::read_symlink("/proc/self/exe"); }

std::string SearchPath() {
  const std::string own = FromEnvironment("PATH");
  return own + (own.empty() ? "" : ":") + "/usr/sbin:/usr/bin:/sbin:/bin";
}

fs::path FindProgram(const std::string& name) {
  std::istringstream directories(SearchPath());
  for (std::string directory; std::getline(directories, directory, ':');) {
    fs::path program = fs::path(directory) / name;
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  }
  throw std::runtime_error(name + " is not installed");
}

fs::path Absolute(const fs::path& path) {
  fs::path result;
  for (const fs::path& part : fs::absolute(path)) {
    if (!part.empty() && part != ".") result /= part;
  }
  return result;
}

}  // namespace splox::cli
