// Keeps a command's pipes apart from the supervisor's. A call of splice or sendfile can wait on a
// socket while it holds a pipe's lock, and everyone else who uses that pipe then waits too. With
// a relay in between, that can hold up only the command's own worker.
#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>

#include "base/descriptors.h"

namespace splox::jail {

// Moves bytes from one pipe to another without copying them, and never holds both pipes' locks. A
// byte leaves `from` only once it is in `to`, so a writer that finds its pipe empty knows that.
class PipeRelay {
 public:
  PipeRelay(Fd from, Fd to) : from_(std::move(from)), to_(std::move(to)) {}

  // What to wait for before the next Move. The descriptor is -1 once either side has closed.
  pollfd Wanted() const;
  void Move();

  // From now on, moves only the bytes that `from` holds at this moment, and then closes `to`.
  void EndWithWhatIsHeld();

 private:
  Fd from_, to_;
  Pipe between_;  // Has the first `held_` bytes of `from_` too.
  Fd null_;
  size_t held_ = 0;
  size_t moved_ = 0;
  size_t left_ = SIZE_MAX;
};

}  // namespace splox::jail
