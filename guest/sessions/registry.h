// Sessions: jobs, shells, terminals and Python contexts. Each is a child of pid 1 that listens in a
// directory of its own, so it outlives the call that started it, and the supervisor.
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
  std::string directory;  // Root's. Everyone may open what they know to be there.
  bool had_predecessor;
  Fd listener;
  Fd children;     // From WatchChildren.
  Fd termination;  // Readable once the sandbox is stopping.

  // The next caller and its request, once `listener` is readable. None if it has left already.
  Fd Accept(ToolCall& request) const;

  void RemoveDirectory() const;
};

// While one exists, no other worker starts a session.
class Registry {
 public:
  Registry();
  ~Registry() noexcept;

  // Those that start with `prefix`, without it.
  std::vector<std::string> Names(const std::string& prefix) const;

  // A connection to the session, on which it gets its first call. `serve` runs in its process.
  Fd Start(const std::string& name, const std::function<void(Session&)>& serve);

  // Makes the calling worker that session.
  Session Join(const std::string& name);

 private:
  Fd lock_;
};

// Whether a caller on whose connection the request has been read has since hung up.
bool HasLeft(int caller);

// None if the session does not exist, or has died.
Fd ConnectToSession(const std::string& name);

// Has a session answer `request`. If the call is given up, the session sees the connection close.
ToolAnswer AskSession(Call& call, int connection, const ToolCall& request);

}  // namespace splox::jail
