// The host's git, for one piece of work on a thread of its own. Everything here blocks.
#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "base/descriptors.h"
#include "supervisor/git/remote.h"

namespace splox::git {

using Words = std::vector<std::string>;

// When work has to end. The event loop and the work's thread share it.
class Leash {
 public:
  explicit Leash(double seconds);

  void Cancel();

  // Waits for `fd` to be readable, or for a moment if it is negative. Fails once the work is
  // cancelled or out of time.
  void Await(int fd) const;

  // The running git, which Cancel signals at once: a node that shuts down waits for no thread.
  std::atomic<pid_t> process_group = 0;

 private:
  double seconds_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  Fd cancelled_;
};

struct Invocation {
  Words arguments;
  Words env;
  int input = -1;
  int output = -1;  // Without it, the output is collected.
};

struct Said {
  bool ok;
  std::string out;
  std::string err;  // Without credentials.
};

class HostGit {
 public:
  // Moves the calling thread into a mount namespace of its own, for good. Git runs as `user`, who
  // owns `home`, on the repository "mirror" in it. Without root, it runs as and where the node
  // does.
  HostGit(const Remote& remote, const std::filesystem::path& home, uint32_t user, Leash& leash);

  // The path by which git reaches an entry of `home`.
  std::string InHome(const char* name) const { return home_ + "/" + name; }

  Said Try(Invocation invocation);
  std::string Run(Invocation invocation);

  // Among the arguments, url() stands for the remote. `service` is what git asks of that.
  Said Contact(const char* service, Invocation invocation);
  std::string url() const;

  [[noreturn]] void FailToReach(const char* action, const Said& said) const;

  Leash& leash() { return leash_; }

 private:
  void ShowLocalRemote();
  Said Execute(Invocation invocation, Fd connection);
  std::string Redacted(std::string text) const;

  const Remote& remote_;
  uint32_t user_;
  Leash& leash_;
  Fd program_;
  Fd null_;
  std::string home_;
  std::string local_remote_;
  std::string token_;
  std::string authorization_;
  uint32_t owner_ = 0, group_ = 0;  // Of a local remote.
};

}  // namespace splox::git
