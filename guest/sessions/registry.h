// Starts and finds sessions. A session is the process that keeps a job, a shell, a terminal or a
// Python context. It is a child of pid 1 that listens in a directory of its own, so it outlives the
// call that started it, and the supervisor.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "guest/tools/call.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// What the process of a session is given.
struct Session {
  std::string name;
  // Belongs to root. Others can open a file in it by name, but cannot list it.
  std::string directory;
  bool had_predecessor;
  Fd listener;
  Fd children;     // From WatchChildren.
  Fd termination;  // Readable once the sandbox is stopping.

  // Accepts the next caller and reads its request, once `listener` is readable. The result holds no
  // descriptor if the caller has left already.
  Fd Accept(ToolCall& request) const;

  void RemoveDirectory() const;
};

// Holds a lock while it exists, so that no other worker starts a session.
class Registry {
 public:
  Registry();
  ~Registry() noexcept;

  // The names of the sessions that start with `prefix`, with the prefix removed.
  std::vector<std::string> Names(const std::string& prefix) const;

  // Starts a session that runs `serve` in its own process. Returns the connection on which the
  // session gets its first call.
  Fd Start(const std::string& name, const std::function<void(Session&)>& serve);

  // Turns the calling worker into the session `name`.
  Session Join(const std::string& name);

 private:
  Fd lock_;
};

// Whether a caller has hung up since its request was read.
bool HasLeft(int caller);

// The result holds no descriptor if the session does not exist, or has died.
Fd ConnectToSession(const std::string& name);

// Has a session answer `request`. If the call is cancelled, the session sees the connection close.
ToolAnswer AskSession(Call& call, int connection, const ToolCall& request);

// Returns the session's result for those arguments, or null if the session is gone.
Result TellSession(Call& call, const std::string& name, const Result& arguments);

}  // namespace splox::jail
