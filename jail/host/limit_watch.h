// Explains which of a sandbox's limits a command reached, and how to raise them.
#pragma once

#include <string>

#include "jail/host/jail.h"
#include "jail/protocol/frames.pb.h"

namespace splox::jail {

// Compares the sandbox's counters before and after one command.
class LimitWatch {
 public:
  // Construct it before the command starts. If the sandbox is at its process limit, this makes room
  // for the command.
  explicit LimitWatch(Jail& jail);

  uint64_t earlier_oom_kills() const { return oom_kills_; }
  uint64_t earlier_refused_forks() const { return refused_forks_; }
  int64_t began_at() const { return began_at_; }

  // For a command that an earlier call started: takes the counters from that call as the starting
  // point.
  void Rewind(uint64_t oom_kills, const LimitEvidence& limit_evidence);

  bool SawOomKill() const;
  std::string OomMessage(const char* victim) const;

  // Returns the jail's notices, and a message for each limit that was reached. If `oom_is_known`,
  // the memory limit is left out.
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

// Joins two messages into one. Either may be empty.
std::string JoinMessages(std::string first, const std::string& second);

}  // namespace splox::jail
