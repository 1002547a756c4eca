// Runs the host's git program as an unprivileged user. Every call here blocks, so each piece of
// work has a thread of its own.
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

// Ends a piece of work when its time is up or it is cancelled. The event loop and the work's thread
// share this object.
class Deadline {
 public:
  explicit Deadline(double seconds);

  void Cancel();

  // Waits for `fd` to be readable, or for a moment if it is negative. Fails once the work is
  // cancelled or out of time.
  void Await(int fd) const;

  // The process group of the running git. Cancel() signals it directly, because a node that shuts
  // down does not wait for its threads.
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
  int output = -1;  // If unset, the output is collected.
};

struct Output {
  bool ok;
  std::string out;
  std::string err;  // Credentials have been taken out of this text.
};

class HostGit {
 public:
  // Moves the calling thread into a mount namespace of its own, for good. Git runs as `user`, who
  // owns `home`, and works on the repository `home`/mirror. On a node without root, git runs as the
  // node's user and in the node's namespace.
  HostGit(const Remote& remote, const std::filesystem::path& home, uint32_t user,
          Deadline& deadline);

  // The path by which git reaches an entry of `home`.
  std::string InHome(const char* name) const { return home_ + "/" + name; }

  Output Try(Invocation invocation);
  std::string Run(Invocation invocation);

  // Runs a git command that talks to the remote. In its arguments, name the remote by url().
  // `service` is what git asks of the remote: "upload-pack" or "receive-pack".
  Output Contact(const char* service, Invocation invocation);
  std::string url() const;

  [[noreturn]] void FailToReach(const char* action, const Output& output) const;

  Deadline& deadline() { return deadline_; }

 private:
  void ShowLocalRemote();
  Output Execute(Invocation invocation, Fd connection);
  std::string Redacted(std::string text) const;

  const Remote& remote_;
  uint32_t user_;
  Deadline& deadline_;
  Fd program_;
  Fd null_;
  std::string home_;
  std::string local_remote_;
  std::string token_;
  std::string authorization_;
  uint32_t owner_ = 0, group_ = 0;  // Who owns the remote, if it is a local directory.
};

}  // namespace splox::git
