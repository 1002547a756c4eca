// The supervisor's client for a tool host: the Python process in a sandbox that imports the
// harness, and runs its tools and hooks. toolhost/host_requests.h has the requests.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "toolhost/host_interpreter.h"
#include "toolhost/host_requests.h"

namespace splox::toolhost {

// What the host last said about the harness.
struct Scan {
  std::string version;  // JSON.
  std::vector<std::string> files;
  std::set<std::string> hooks;
  std::map<std::string, std::vector<Tool>> described;
};

// The kind of error that a request gets if the harness has changed since the version it names.
inline constexpr char kStale[] = "stale";

// Returns the value or the error in a frame from a tool host. Throws if the frame holds neither.
ToolResult InterpretReply(const std::string& frame);

// A run's tool host. It starts at once, and again on the first request after a crash.
class ToolHost {
 public:
  // Installs the harness's dependencies. It returns the reason if that failed, and otherwise empty
  // text. It calls `on_wait` first if the installation may take long.
  using Install =
      std::function<Task<std::string>(std::string digest, std::function<void()> on_wait)>;

  // `env` is the host's environment, to which this adds `token` as SPLOX_RUN_TOKEN. The host of a
  // package has no `install`.
  ToolHost(jail::Jail& jail, std::vector<std::string> env, const std::string& token,
           Install install = {});
  ~ToolHost() noexcept;

  const std::string& token() const { return token_; }
  void SendOutputTo(HostInterpreter::Output output) { *output_ = std::move(output); }

  // Returns null before the first Rescan and after a crash. The harness may have changed since.
  std::shared_ptr<Scan> last_scan() const { return interpreter_->alive() ? scan_ : nullptr; }

  // Has a host that still waits for its run bring ~/skills up to date. The promise may outlive the
  // host, and never fails.
  kj::Promise<void> UpdateSkills();

  // Each of these returns the reply's value or its error. Unless the host is idle, they first have
  // the harness's dependencies installed, which does not count against `timeout_seconds`.
  enum class Use { kForRun, kIdle };
  Task<ToolResult> Rescan(double timeout_seconds, Use use = Use::kForRun);
  Task<ToolResult> Describe(std::shared_ptr<Scan> scan, std::string file, double timeout_seconds);

  // What happens to a request when its promise is dropped. When a request reaches its time limit,
  // one with kStop is stopped in the same way, and any other makes the host restart.
  enum class OnCancel {
    kLetFinish,
    kStop,     // The host ends that one call and keeps its state. Own tools and methods use this.
    kRestart,  // Packages use this, since their threads must end with the call.
  };
  Task<ToolResult> Ask(std::string request, double timeout_seconds,
                       OnCancel on_cancel = OnCancel::kLetFinish);

 private:
  void Start();
  Task<ToolResult> AskOnce(const std::string& request, double timeout_seconds, OnCancel on_cancel,
                           uint64_t call);
  Task<std::string> InstallAndTell(std::string wanted);

  kj::Own<jail::Jail> jail_;
  std::vector<std::string> env_;
  std::string token_;
  Install install_;
  bool told_of_install_ = false;
  uint64_t stoppable_calls_ = 0;
  std::shared_ptr<HostInterpreter::Output> output_;
  std::shared_ptr<HostInterpreter> interpreter_;
  std::shared_ptr<Scan> scan_;
};

}  // namespace splox::toolhost
