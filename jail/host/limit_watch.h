#pragma once

#include <string>

#include "jail/host/jail.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// Tells which of a sandbox's limits a command met, and how to raise them.
class LimitWatch {
 public:
  // Before the command starts. If the sandbox is at its process limit, this makes room for it.
  explicit LimitWatch(Jail& jail);

  uint64_t earlier_oom_kills() const { return oom_kills_; }
  uint64_t earlier_refused_forks() const { return refused_forks_; }
  int64_t began_at() const { return began_at_; }

  // For a command that an earlier call started.
  void Rewind(uint64_t oom_kills, const Aftermath& aftermath);

  bool SawOomKill() const;
  std::string OomMessage(const char* victim) const;

  // The jail's notices, and a message for each limit except that on memory if `oom_is_known`.
  std::string Explain(const Symptoms& symptoms, bool oom_is_known) const;

 private:
  bool SawFullTable(const Symptoms& symptoms) const;
  std::string ExplainSpace(const Symptoms& symptoms) const;
  std::string ExplainOpenFiles() const;

  Jail& jail_;
  uint64_t oom_kills_;
  uint64_t refused_forks_;
  uint64_t throttlings_;
  int64_t began_at_ = Jail::Now();
  bool began_full_;
};

// Two messages as one. Either may be empty.
std::string JoinMessages(std::string first, const std::string& second);

}  // namespace splox::jail
