// Keeps set-uid and set-gid files out of the host's writable mounts. There they would belong to the
// mount's real owner, who may be the host's root.
//
// A filter cannot see which file a call means, so it passes each call with such a mode on to pid 1.
// A child of pid 1 then opens the file, and makes the call itself if the file is a directory or is
// the sandbox's own. It never lets the caller go on, since the caller could swap the file
// meanwhile.
#pragma once

#include <sys/types.h>

#include <map>

#include "base/errors.h"

namespace splox::jail {

class SetIdJudge {
 public:
  // `listener` is that of the filter, if it has one. It must stay open: otherwise a command could
  // make a listener of its own.
  explicit SetIdJudge(Fd listener) : listener_(std::move(listener)) {}

  int listener() const { return listener_; }

  // Call it when the listener is readable.
  void TakeCall();

 private:
  Fd listener_;
  std::map<pid_t, Fd> helpers_;  // The children that are at work, each with its pidfd.
};

}  // namespace splox::jail
