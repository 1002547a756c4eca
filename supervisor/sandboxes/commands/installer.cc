#include "supervisor/sandboxes/commands/installer.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "jail/host/command.h"
#include "supervisor/sandboxes/sandbox.h"

namespace splox {
namespace {

// splox_install.py limits itself to 240 s, but may first wait as long for a copy of itself that was
// started by hand.
constexpr double kLongestInstall = 500;
constexpr uint32_t kInstallReportBytes = 8192;

// The pause after a failure is at least ten times as long as the attempt, and doubles each time.
constexpr double kFirstInstallPause = 60, kLongestInstallPause = 6 * 3600, kPausePerSecond = 10;

jail::Exec InstallCommand(Sandbox& sandbox) {
  jail::Exec exec = sandbox.environment().PrepareCommand("", "", {});
  for (const char* word : {"python3", "-B", "/run/splox/python/splox_install.py"}) {
    exec.add_argv(word);
  }
  // With a network, the node's proxy says which rule is missing.
  if (sandbox.spec().network.is_none()) {
    exec.add_argv("--no-network");
    if (!sandbox.identity().ephemeral) exec.add_argv("--sandbox=" + sandbox.name());
  }
  exec.set_capture_bytes(kInstallReportBytes);
  return exec;
}

std::string WhyInstallFailed(const jail::Outcome& outcome) {
  if (outcome.kind == jail::Outcome::Kind::kExited && outcome.code == 0) return "";
  std::string why = outcome.out + outcome.err;
  why.erase(why.find_last_not_of('\n') + 1);
  why = jail::JoinMessages(why, outcome.message);
  return why.empty() ? "It ended with status " + std::to_string(outcome.code) + "." : why;
}

}  // namespace

Task<std::string> Installer::Apply(std::string digest, std::function<void()> on_wait) {
  if (running_ || digest != digest_ || SteadySeconds() >= retry_at_) on_wait();
  while (running_ && digest != digest_) co_await attempt_.addBranch();
  if (digest != digest_) ForgetFailure();
  if (!running_ && SteadySeconds() >= retry_at_) {
    digest_ = digest;
    attempt_ = Attempt().Promise().fork();
  }
  co_return co_await attempt_.addBranch();
}

void Installer::ForgetFailure() {
  failures_ = 0;
  retry_at_ = 0;
  ++changes_;
}

Task<std::string> Installer::Attempt() {
  const double began = SteadySeconds();
  const int changes = changes_;
  running_ = true;
  std::string failure;
  try {
    jail::Command command(sandbox_.jail(), InstallCommand(sandbox_));
    const jail::Outcome outcome = co_await command.Wait(kLongestInstall);
    failure = ValidText(WhyInstallFailed(outcome));
  } catch (...) {
    failure = CurrentFailure();
  }
  running_ = false;
  if (!failure.empty() && changes == changes_) {
    const double now = SteadySeconds();
    const double first = std::max(kFirstInstallPause, kPausePerSecond * (now - began));
    retry_at_ = now + std::min(kLongestInstallPause, std::ldexp(first, failures_++));
  }
  co_return failure;
}

}  // namespace splox
