#include "bench/rig.h"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/errors.h"
#include "cli/failure.h"
#include "cli/node/node_start.h"
#include "cli/program.h"
#include "cli/standard_streams.h"

namespace splox::bench {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::initializer_list<int> kStopSignals = {SIGINT, SIGTERM, SIGHUP};
constexpr int kShutdownTimeoutMs = 600'000;
constexpr size_t kMostConfigBytes = 16 << 20;
constexpr int kPollMs = 2;
constexpr auto kPoolSteady = 500ms;
constexpr auto kPoolPatience = 5s;
constexpr auto kCleanUpPatience = 120s;

bool HoldsMount(const fs::path& directory) {
  // Search for the directory's unique name, because mountinfo escapes some characters that its
  // parents may have.
  const std::string name = "/" + directory.filename().string();
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    if (line.find(name) != std::string::npos) return true;
  }
  return false;
}

std::string ReadConfig(const fs::path& path) {
  if (path.empty()) return "";
  const Fd file = CheckFd(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read", path.native());
  return cli::ReadInput(file, kMostConfigBytes);
}

std::vector<std::string> EnvironmentFor(const cli::NodeLocation& location) {
  return {"SPLOX_STATE_DIR=" + location.state_dir.string(),
          "SPLOX_CONFIG=" + location.config.string(), "PATH=" + cli::SearchPath()};
}

}  // namespace

TemporaryDirectory::TemporaryDirectory() {
  // From here on signals are blocked until the rig can handle them and clean up.
  sigset_t held;
  sigemptyset(&held);
  for (const int number : kStopSignals) sigaddset(&held, number);
  sigprocmask(SIG_BLOCK, &held, nullptr);

  // Not /tmp, which is often memory, where disks would count as what a sandbox costs.
  const char* chosen = getenv("TMPDIR");
  const fs::path parent = cli::Absolute(chosen == nullptr || *chosen == '\0' ? "/var/tmp" : chosen);
  std::string name = parent / "splox-bench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    FailWithErrno("make a directory in", parent.native() + " (TMPDIR names another)");
  }
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code error = std::make_error_code(std::errc::device_or_resource_busy);
  if (!HoldsMount(path_)) fs::remove_all(path_, error);
  if (error) cli::Notify("cannot remove " + path_.string() + ": " + error.message());
}

Rig::Rig(const fs::path& config)
    : location_{directory() / "state",
                WriteFile("config.toml", ReadConfig(config) + port_.ProviderTable())},
      connection_(cli::Connection::Open(cli::StartNode(location_).socket)),
      model_(connection_, port_),
      second_signal_(
          connection_.OnSecondSignal(kStopSignals, [this](int number) { signal_ = number; })
              .then([](int) { cli::Notify("cleaning up."); })
              .eagerlyEvaluate(nullptr)) {
  Defer([this] { StopNode(location_); });
}

Rig::~Rig() {
  for (; !cleanups_.empty(); cleanups_.pop_back()) {
    try {
      cleanups_.back()();
    } catch (const std::exception&) {
      cli::Notify("while cleaning up: " + cli::DescribeCurrentException());
    }
  }
}

// Through the CLI, whose first command starts another node if ours died and left sandboxes behind.
void Rig::StopNode(const cli::NodeLocation& location) {
  const std::vector<std::string> env = EnvironmentFor(location);
  cli::Program(CliArgv({"sandbox", "list"}), env).Run(kShutdownTimeoutMs);
  cli::Program(CliArgv({"shutdown", "--stop-sandboxes"}), env).Run(kShutdownTimeoutMs);
}

rpc::Node::Client Rig::StartSecondNode(std::string_view config, std::string name) {
  cli::NodeLocation location = location_;
  if (name.empty()) name = "other-" + std::to_string(other_clients_.size());
  location.state_dir = directory() / name;
  if (!config.empty()) location.config = WriteFile(name + ".toml", config);
  kj::Own<kj::AsyncIoStream> stream =
      connection_.io().wrapSocketFd(cli::StartNode(location).socket);
  Defer([this, location] { StopNode(location); });
  other_clients_.push_back(kj::heap<capnp::TwoPartyClient>(*stream).attach(std::move(stream)));
  return other_clients_.back()->bootstrap().castAs<rpc::Node>();
}

fs::path Rig::WriteFile(const fs::path& relative, std::string_view content) {
  fs::path path = directory() / relative;
  fs::create_directories(path.parent_path());
  if (!(std::ofstream(path) << content << std::flush)) {
    FailWithErrno("write", path.native());
  }
  return path;
}

std::vector<std::string> Rig::CliArgv(std::initializer_list<std::string> arguments) const {
  std::vector<std::string> argv = {cli::OwnExecutable().replace_filename("splox-node")};
  argv.insert(argv.end(), arguments);
  return argv;
}

std::vector<std::string> Rig::CliEnvironment() const { return EnvironmentFor(location_); }

void Rig::Flush() {
  Wait(kj::evalLast([] {}));
  if (signal_ != 0) throw Interrupted{signal_};
}

void Rig::Sleep(int milliseconds) {
  // The timer's own "now" is the last time that the event loop slept.
  const kj::TimePoint end =
      kj::systemPreciseMonotonicClock().now() + milliseconds * kj::MILLISECONDS;
  Wait(connection_.timer().atTime(end));
  Flush();
}

Rig::Load Rig::AskLoad() {
  const auto response = Wait(node().statusRequest().send());
  const auto status = response.getStatus();
  return {status.getPooled(), status.getSpares(), status.getEndingSandboxes()};
}

void Rig::LearnPoolSize() {
  for (auto changed = Clock::now(); Clock::now() - changed < kPoolSteady; Sleep(10 * kPollMs)) {
    if (const uint32_t pooled = AskLoad().ready(); pooled != pool_size_) {
      pool_size_ = pooled;
      changed = Clock::now();
    }
  }
}

void Rig::AwaitReady(uint32_t Load::*kind) {
  for (const auto began = Clock::now(); AskLoad().*kind == 0; Sleep(1)) {
    if (Clock::now() - began > kPoolPatience) throw std::runtime_error("the warm pool stays empty");
  }
}

void Rig::Settle() {
  const auto began = Clock::now();
  // The node must be idle twice in a row, since it may not yet have seen that the last sample's
  // client has left.
  for (int calm = 0; calm < 2; Sleep(kPollMs)) {
    const Load load = AskLoad();
    const auto waited = Clock::now() - began;
    if (load.ending > 0 && waited > kCleanUpPatience) {
      throw std::runtime_error("the node does not finish cleaning up its sandboxes");
    }
    // A pool may shrink for good, when the node retires what nobody asks for.
    if (load.ending == 0 && waited > kPoolPatience) pool_size_ = load.ready();
    calm = load.ending == 0 && load.ready() >= pool_size_ ? calm + 1 : 0;
  }
}

}  // namespace splox::bench
